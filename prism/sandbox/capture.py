"""Keep the start and the end of a stream of any length. This file also runs inside sandboxes."""

from __future__ import annotations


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
