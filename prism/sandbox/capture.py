"""Keep the start and the end of what a process prints. This file also runs inside sandboxes."""

from __future__ import annotations

import os
import select
import time


class Capture:
    def __init__(self, keep: int = 64 * 1024) -> None:
        self.half = keep // 2
        self.head = self.tail = b""
        self.total = 0

    def add(self, data: bytes) -> None:
        room = self.half - len(self.head)
        self.head += data[:room]
        self.tail = (self.tail + data[room:])[-self.half :]
        self.total += len(data)

    def text(self) -> str:
        dropped = self.total - len(self.head) - len(self.tail)
        gap = f"\n[{dropped} bytes left out]\n".encode() if dropped else b""
        return (self.head + gap + self.tail).decode(errors="replace")


def follow(pid: int, pipes: dict[int, Capture], seconds: float) -> int | None:
    """Capture a child's pipes until it ends, and return its exit code: None if it outlasts `seconds`."""
    deadline, pipes, code = time.monotonic() + seconds, dict(pipes), None
    while True:
        left = deadline - time.monotonic()
        # The pipes close when the child ends, unless it has passed them on, so look in now and then.
        pause = 0.0 if code is not None else max(0.0, min(left, 0.1 if pipes else 0.002))
        ready = select.select(list(pipes), [], [], pause)[0]
        for pipe in ready:
            if data := os.read(pipe, 1 << 16):
                pipes[pipe].add(data)
            else:
                del pipes[pipe]
        if code is None:
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                code = os.waitstatus_to_exitcode(status)
                continue
        if left <= 0 or (code is not None and not ready):
            return code
