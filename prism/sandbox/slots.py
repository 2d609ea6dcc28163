"""Hand out a sandbox's slots, first come, first served, and let all their holders be cancelled."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections import deque
from collections.abc import Iterator

from prism.sandbox.job import Status


class Stopped(OSError):
    """A job was ended from outside. It is an OSError so that it passes through buffered streams as one."""

    def __init__(self, status: Status, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class Ticket:
    """One job's claim. `alarm` becomes readable when the job is cancelled, so it can be polled."""

    def __init__(self, deadline: float | None) -> None:
        self.deadline = deadline
        self.cancelled = False
        self.alarm = self.bell = -1

    def left(self) -> float:
        """The seconds left, at most a day. Raises once the job must stop."""
        if self.cancelled:
            raise Stopped("cancelled", "the job was cancelled")
        left = 86_400.0 if self.deadline is None else min(self.deadline - time.monotonic(), 86_400.0)
        if left <= 0:
            raise Stopped("timeout", "the job ran out of time")
        return left

    def start_clock(self, seconds: float, deadline: float | None) -> None:
        own = time.monotonic() + seconds
        self.deadline = own if deadline is None else min(own, deadline)


class Slots:
    def __init__(self, count: int) -> None:
        self.count = count
        self.closed = False
        self._changed = threading.Condition()
        self._waiting: deque[Ticket] = deque()
        self._holding: set[Ticket] = set()

    @contextlib.contextmanager
    def hold(self, deadline: float | None) -> Iterator[Ticket]:
        ticket = Ticket(deadline)
        with self._changed:
            ticket.cancelled = self.closed
            self._waiting.append(ticket)
            try:
                while (left := ticket.left()) and (
                    self._waiting[0] is not ticket or len(self._holding) >= self.count
                ):
                    self._changed.wait(left)
                ticket.alarm, ticket.bell = os.pipe()
                self._holding.add(ticket)
            finally:
                self._waiting.remove(ticket)
                self._changed.notify_all()
        try:
            yield ticket
        finally:
            with self._changed:
                self._holding.remove(ticket)
                os.close(ticket.alarm)
                os.close(ticket.bell)
                self._changed.notify_all()

    def cancel(self, *, close: bool = False) -> None:
        with self._changed:
            self.closed |= close
            for ticket in self._holding:
                if not ticket.cancelled:
                    os.write(ticket.bell, b"!")
            for ticket in (*self._waiting, *self._holding):
                ticket.cancelled = True
            self._changed.notify_all()
