"""Stateful Python in a local sandbox: variables and files last from one cell to the next."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Self

from prism.sandbox.codec import encode
from prism.sandbox.connection import GRACE_SECONDS, Connection
from prism.sandbox.job import Job, Outcome, Sandbox
from prism.sandbox.local import LocalSandbox
from prism.sandbox.scripts import read_files
from prism.sandbox.shipping import job_code
from prism.sandbox.slots import Stopped
from profilers.errors import InputError

# A cell is first interrupted, which keeps the variables. One that is deaf to that is killed this much later.
KILL_AFTER_SECONDS = 3.0
LOST = "The Python process was restarted: earlier variables and files are gone."


class Session:
    """Holds one slot from its first cell until it is closed. `files` are copied in, marked read-only."""

    def __init__(
        self, sandbox: Sandbox, files: Mapping[str, bytes | Path] | None = None, *, threads: int = 1
    ) -> None:
        if not isinstance(sandbox, LocalSandbox):
            raise InputError("a stateful session needs the local sandbox: a remote one keeps nothing")
        self._sandbox, self._files, self._threads = sandbox, files, threads
        self._held = contextlib.ExitStack()
        self._connection: Connection | None = None
        self._cells = 0

    def run(self, code: str, seconds: float = 60.0, *, deadline: float | None = None) -> Outcome:
        """`output` is what the cell printed, then the value of its last expression."""
        self._cells += 1
        files, job = {}, Job(job_code("session_job"), deadline=deadline, threads=self._threads)
        if self._connection is None:
            files = read_files(self._files)
            try:
                self._connection = self._held.enter_context(self._sandbox.connect(job))
            except Stopped as stop:
                return Outcome(stop.status, error=str(stop))
        connection = self._connection
        connection.ticket.start_clock(seconds + KILL_AFTER_SECONDS, deadline)
        payload = {
            "code": code,
            "name": f"<cell {self._cells}>",
            "seconds": max(seconds, 1e-3),
            "files": files,
        }
        outcome = connection.exchange(encode({"code": job.code, "payload": payload}), last=False)
        match outcome.value:
            case ["ok" | "error" | "timeout" | "memory" as status, str(error)]:
                return replace(outcome, status=status, value=None, error=error)
        self.close()
        status = "crash" if outcome.status == "ok" else outcome.status
        return replace(outcome, status=status, value=None, error=f"{outcome.error}\n{LOST}".strip())

    def close(self) -> None:
        if self._connection is not None:
            self._connection.end(GRACE_SECONDS)
            self._connection = None
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
