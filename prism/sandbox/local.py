"""The sandbox on this machine: one fork server, and a fresh confined child for each job."""

from __future__ import annotations

import contextlib
import functools
import marshal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Self

from prism.sandbox.child import FILENAME
from prism.sandbox.codec import encode
from prism.sandbox.connection import Connection
from prism.sandbox.job import Isolation, Job, Outcome
from prism.sandbox.launch import ForkServer, Plan
from prism.sandbox.server import REQUEST
from prism.sandbox.slots import Slots, Stopped, Ticket
from profilers.errors import InputError


@functools.lru_cache(maxsize=32)
def bytecode(code: str) -> bytes:
    with warnings.catch_warnings(action="ignore"):
        return marshal.dumps(compile(code, FILENAME, "exec", dont_inherit=True))


class LocalSandbox:
    def __init__(self, slots: int, plan: Plan, candidates: Sequence[str]) -> None:
        self._slots = Slots(slots)
        self._plan = plan
        self._lock = threading.Lock()
        self._server = ForkServer(plan, candidates)
        self._isolation: Isolation | None = None
        self._wanted = 0
        self._compiles: set[int] = set()

    @property
    def slots(self) -> int:
        return self._slots.count

    @property
    def isolation(self) -> Isolation:
        if self._isolation is None:
            server = self._server
            server.probed.wait()
            if server.isolation is None:
                causes = "; ".join(server.failures) or "it is closed"
                raise InputError(f"the sandbox cannot be started ({causes})")
            self._isolation = server.isolation
        return self._isolation

    def versions(self) -> dict[str, str]:
        return self._plan.interpreter.versions()

    def run(self, job: Job) -> Outcome:
        try:
            with self.connect(job) as connection:
                outcome = connection.exchange(self.request(job), last=True)
        except Stopped as stop:
            return Outcome(stop.status, error=str(stop))
        if outcome.status == "ok":
            imported = connection.imported
            self._wanted |= sum(1 << bit for bit, name in enumerate(self._plan.lazy) if name in imported)
            if self._plan.interpreter.version == sys.version.split()[0]:
                self._compiles.add(hash(job.code))
        return outcome

    def request(self, job: Job) -> list[Any]:
        # Compiling costs more than a fork. It is done here only for text that a child has survived compiling.
        compiled = None
        if hash(job.code) in self._compiles:
            with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                compiled = bytecode(job.code)
        return encode({"code": job.code, "compiled": compiled, "payload": job.payload})

    @contextlib.contextmanager
    def connect(self, job: Job) -> Iterator[Connection]:
        """A fresh child that holds a slot. The job's own clock starts once the server is warm."""
        with self._slots.hold(job.deadline) as ticket:
            server = self._warm_server(ticket)
            assert server.control
            ticket.start_clock(job.seconds, job.deadline)
            request = REQUEST.pack(max(1, job.threads), self._wanted)
            with Connection(server.control, request, ticket, self._plan.memory) as connection:
                yield connection

    def _warm_server(self, ticket: Ticket) -> ForkServer:
        with self._lock:
            ticket.left()
            name = self.isolation.name
            if not self._server.alive():  # killed from outside: start another, and never a weaker one
                self._server = ForkServer(self._plan, [name])
            server = self._server
        while not server.ready.wait(min(ticket.left(), 0.05)):
            pass
        ticket.left()
        if server.ended:
            raise Stopped("crash", "the sandbox's server ended while it imported the libraries")
        return server

    def cancel(self) -> None:
        self._slots.cancel()

    def close(self) -> None:
        self._slots.cancel(close=True)
        with self._lock:
            self._server.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
