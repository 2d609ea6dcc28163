"""A stand-in for a SandboxFusion server, on loopback. It runs the code unless told what to answer."""

import base64
import json
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def answer(status, run_status=None, code=None, message="", stderr="", files=None):
    run = {"status": run_status, "execution_time": 0.1, "return_code": code, "stdout": "", "stderr": stderr}
    body = {"status": status, "message": message, "compile_result": None, "files": files or {}}
    return 200, {**body, "run_result": run if run_status else None}


def execute(request):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path, data in request["files"].items():
            (folder / path).write_bytes(base64.b64decode(data))
        (folder / "program.py").write_text(request["code"])
        done = subprocess.run([sys.executable, "program.py"], cwd=folder, capture_output=True, text=True)
        made = [folder / path for path in request["fetch_files"] if (folder / path).is_file()]
        files = {path.name: base64.b64encode(path.read_bytes()).decode() for path in made}
    status = "Failed" if done.returncode else "Success"
    return answer(status, "Finished", done.returncode, stderr=done.stderr, files=files)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(*((200, "pong") if self.path == "/v1/ping" else (404, {"detail": "Not Found"})))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        step = self.server.script.pop(0) if self.server.script else execute
        self.send(*(step(request) if callable(step) else step))

    def send(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


class Fusion(ThreadingHTTPServer):
    """`script` holds the next answers: (HTTP status, body), or functions of the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.script = [], []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
