"""A SandboxFusion server as a sandbox. Each job travels with the code that reads it and writes its reply."""

from __future__ import annotations

import base64
import contextlib
import io
import threading
import time
from concurrent.futures import Future, wait
from typing import Any, Self

import httpx

from prism.sandbox.codec import CodecError, encode
from prism.sandbox.connection import explain_exit, read_reply
from prism.sandbox.interpreter import distribution_name
from prism.sandbox.job import Isolation, Job, Outcome
from prism.sandbox.resources import memory_bytes
from prism.sandbox.shipping import job_code
from prism.sandbox.slots import Slots, Stopped, Ticket
from profilers.errors import InputError

REQUEST, REPLY, OUTPUT = "request.bin", "reply.bin", "output.txt"
# On top of a job's own seconds, for moving its files.
TRANSFER_SECONDS = 60.0
RETRY_PAUSES = (0.25, 1.0)
VERSIONS = """
import importlib.metadata, platform

def main(_):
    found = {d.metadata["Name"]: d.version for d in reversed(list(importlib.metadata.distributions()))}
    return {**found, "python": platform.python_version()}
"""


def program(threads: int) -> str:
    code = job_code("codec", "capture", "child", "guest")
    return f"{code}main({REQUEST!r}, {REPLY!r}, {OUTPUT!r}, {threads})\n"


def read_answer(answer: Any, seconds: float) -> Outcome:
    run = answer["run_result"] or {}
    files = {name: base64.b64decode(text) for name, text in (answer.get("files") or {}).items()}
    output = files.get(OUTPUT, b"").decode(errors="replace") + (run.get("stderr") or "")
    if answer["status"] == "SandboxError":
        cause = f"the sandbox server could not run the job: {str(answer.get('message'))[:500]}"
        return Outcome("crash", None, cause, output, seconds)
    if run["status"] == "TimeLimitExceeded":
        return Outcome("timeout", None, "the job ran out of time", output, seconds)
    if run["return_code"] != 0 or not files.get(REPLY):
        status, cause = explain_exit(run["return_code"], output)
        return Outcome(status, None, cause, output, seconds)
    try:
        reply = read_reply(io.BytesIO(files[REPLY]), memory_bytes())
    except (CodecError, MemoryError) as fault:
        return Outcome("crash", None, f"the job's reply cannot be read: {fault}", output, seconds)
    return Outcome(reply["status"], reply["value"], reply["error"], output, seconds)


class RemoteSandbox:
    def __init__(self, slots: int, url: str) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise InputError("the sandbox's address must be a URL such as http://localhost:8080")
        address = address.copy_with(path=address.path.rstrip("/").removesuffix("/run_code") + "/")
        self._shown = str(address.copy_with(username=None, password=None, query=None)).rstrip("/")
        self._slots = Slots(slots)  # the server queues nothing, so the limit is ours to keep
        local = address.host in ("localhost", "127.0.0.1", "::1")
        self._client = httpx.Client(
            base_url=address, trust_env=not local, limits=httpx.Limits(max_keepalive_connections=0)
        )
        self._versions: dict[str, str] | None = None
        self._lock = threading.Lock()

    @property
    def slots(self) -> int:
        return self._slots.count

    @property
    def isolation(self) -> Isolation:
        return Isolation("remote", None, f"SandboxFusion at {self._shown}; its isolation is its operator's")

    def versions(self) -> dict[str, str]:
        """Asked once. This is also where a wrong address is found."""
        with self._lock:
            if self._versions is None:
                self._ping()
                outcome = self.run(Job(VERSIONS))
                if outcome.status != "ok" or not isinstance(outcome.value, dict):
                    cause = outcome.error.strip().rpartition("\n")[2]
                    raise InputError(f"the sandbox at {self._shown} cannot run Python: {cause}")
                self._versions = {distribution_name(str(k)): str(v) for k, v in outcome.value.items()}
            return dict(self._versions)

    def _ping(self) -> None:
        try:
            response = self._client.get("v1/ping", timeout=5)
        except httpx.HTTPError as error:
            raise InputError(f"no sandbox answers at {self._shown}: {error}") from None
        if response.text.strip() != '"pong"':
            raise InputError(f"{self._shown} is not a SandboxFusion server (HTTP {response.status_code})")

    def run(self, job: Job) -> Outcome:
        started = time.monotonic()
        try:
            with self._slots.hold(job.deadline) as ticket:
                started = time.monotonic()
                request = b"".join(encode({"code": job.code, "payload": job.payload}))
                ticket.start_clock(job.seconds, job.deadline)
                body = {
                    "language": "python",
                    "code": program(max(1, job.threads)),
                    "run_timeout": ticket.left(),
                    "files": {REQUEST: base64.b64encode(request).decode()},
                    "fetch_files": [REPLY, OUTPUT],
                }
                del request
                ticket.start_clock(job.seconds + TRANSFER_SECONDS, job.deadline)
                response = self._await(body, ticket)
        except Stopped as stop:
            return Outcome(stop.status, error=str(stop), seconds=time.monotonic() - started)
        seconds = time.monotonic() - started
        if response.status_code == 200:
            with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
                return read_answer(response.json(), seconds)
        cause = f"the sandbox server answered HTTP {response.status_code}: {response.text[:300]}"
        return Outcome("crash", error=cause, seconds=seconds)

    def _await(self, body: dict[str, Any], ticket: Ticket) -> httpx.Response:
        """The server cannot cancel a job. We stop waiting for it, and `run_timeout` ends it there."""
        result: Future[httpx.Response] = Future()

        def post() -> None:
            try:
                result.set_result(self._post(body, ticket))
            except Exception as error:
                result.set_exception(error)

        threading.Thread(target=post, name="sandbox-request", daemon=True).start()
        while not wait([result], min(ticket.left(), 0.1)).done:
            pass
        ticket.left()
        try:
            return result.result()
        except httpx.HTTPError as error:
            raise Stopped("crash", f"the sandbox at {self._shown} did not answer: {error}") from None

    def _post(self, body: dict[str, Any], ticket: Ticket) -> httpx.Response:
        for pause in RETRY_PAUSES:
            # Jobs keep no state on the server, so a second attempt is harmless.
            with contextlib.suppress(httpx.NetworkError, httpx.RemoteProtocolError):
                response = self._client.post("run_code", json=body, timeout=ticket.left())
                if response.status_code not in (429, 502, 503):
                    return response
            time.sleep(pause)
        return self._client.post("run_code", json=body, timeout=ticket.left())

    def cancel(self) -> None:
        self._slots.cancel()

    def close(self) -> None:
        self._slots.cancel(close=True)
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
