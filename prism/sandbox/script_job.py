"""Inside a sandbox: the job that runs a whole script, in a fork that keeps the preloaded libraries."""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import os
import signal
import sys
import threading
import time
import traceback
import types
from pathlib import Path
from typing import Any, NoReturn

from .capture import Capture, follow

SCRIPT = "script.py"


def run_as_main(code: str) -> int:
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = str(Path(SCRIPT).absolute())
    sys.argv[:] = [SCRIPT]
    sys.path.insert(0, str(Path.cwd()))
    try:
        exec(compile(code, SCRIPT, "exec", dont_inherit=True), vars(module))
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException as error:
        traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
        return 1
    return 0


def become_script(code: str, outputs: list[int]) -> NoReturn:
    status = 1
    try:
        for number, pipe in enumerate(outputs, 1):
            os.dup2(pipe, number)
        atexit._clear()
        status = run_as_main(code) & 0xFF
        # What an interpreter does on its way out: wait for threads, run exit hooks, flush open files.
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
        for stream in [sys.stdout, sys.stderr, *gc.get_objects()]:
            if type(stream) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
                with contextlib.suppress(Exception):
                    stream.flush()
    finally:
        os._exit(status)


def main(payload: dict[str, Any]) -> dict[str, Any]:
    files = payload["files"]
    while files:
        name, data = files.popitem()
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)
    Path(SCRIPT).write_text(payload["code"], encoding="utf-8", errors="replace")
    folder, started = Path.cwd(), time.monotonic()
    readers, writers = zip(os.pipe(), os.pipe(), strict=True)
    pid = os.fork()
    if pid == 0:
        become_script(payload["code"], list(writers))
    for pipe in writers:
        os.close(pipe)
    stdout, stderr = Capture(payload["keep"]), Capture(payload["keep"])
    code = follow(pid, dict(zip(readers, (stdout, stderr), strict=True)), payload["seconds"])
    if code is None:
        os.kill(pid, signal.SIGKILL)
    return {
        "code": code,
        "stdout": stdout.text(),
        "stderr": stderr.text(),
        "seconds": time.monotonic() - started,
        "files": {n: (folder / n).read_bytes() for n in payload["fetch"] if (folder / n).is_file()},
    }
