"""On a SandboxFusion server: run the job in one file, and leave its reply and output in two others."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from pathlib import Path

from . import child
from .capture import Capture, follow


def main(request: str, reply: str, output: str, threads: int) -> None:
    """The server reads a program's pipes only at its end, so a job that printed much to them would hang."""
    reader, writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        os.dup2(writer, 1)
        os.dup2(writer, 2)
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        os.environ.update(dict.fromkeys(child.THREAD_VARIABLES, str(threads)), MPLBACKEND="Agg")
        with Path(request).open("rb") as requests, Path(reply).open("wb") as replies:
            Path(request).unlink()
            Path("job").mkdir()
            os.chdir("job")
            for name in child.CLOUDPICKLES:
                with contextlib.suppress(ImportError):
                    importlib.import_module(name)
                    break
            child.serve(requests, replies)
        os._exit(0)
    os.close(writer)
    capture, saved, code = Capture(), 0, None
    while code is None:
        code = follow(pid, {reader: capture}, 0.5)
        if capture.total > saved:  # as it comes, since the server kills us at the time limit
            Path(output).write_text(capture.text(), encoding="utf-8")
            saved = capture.total
    if code < 0:
        os.kill(os.getpid(), -code)
    sys.exit(code)
