"""The parent's end of one child: send it a request, and wait for a reply that may never come."""

from __future__ import annotations

import contextlib
import io
import json
import select
import signal
import socket
import time
from typing import Any

from prism.sandbox.capture import Capture
from prism.sandbox.child import MAX_TRACEBACK
from prism.sandbox.codec import CodecError, Truncated, decode
from prism.sandbox.job import Outcome, Status
from prism.sandbox.slots import Stopped, Ticket

MAX_OUTPUT = 64 << 20
# How long to wait for word that a child is gone. It is killed whether or not that word comes in time.
GRACE_SECONDS = 1.0
# The last words of C and C++ libraries that abort when an allocation fails.
MEMORY_SIGNS = ("std::bad_alloc", "Memory allocation still failed", "Cannot allocate memory", "out of memory")


def read_reply(stream: Any, limit: int) -> dict[str, Any]:
    """A reply is whatever the job chose to write, so every field is checked."""
    reply = decode(stream, limit)
    status = reply.get("status") if isinstance(reply, dict) else None
    if not isinstance(status, str) or status not in ("ok", "error", "memory"):
        raise CodecError("not a reply")
    error, imported = reply.get("error", ""), reply.get("imported", [])
    if not isinstance(error, str) or not isinstance(imported, list):
        raise CodecError("not a reply")
    names = [name for name in imported if isinstance(name, str)]
    return {"status": status, "value": reply.get("value"), "error": error[-MAX_TRACEBACK:], "imported": names}


def explain_exit(code: int | None, output: str) -> tuple[Status, str]:
    """Why a process ended without a reply."""
    if any(sign in output[-2000:] for sign in MEMORY_SIGNS):
        return "memory", "the job ran out of memory"
    if code is None:
        return "crash", "the job's process was lost"
    if code >= 0:
        return "crash", f"the job's process exited with status {code}"
    known = {number.value: number.name for number in signal.Signals}
    return "crash", f"the job's process was killed by {known.get(-code, f'signal {-code}')}"


class Connection(io.RawIOBase):
    """Reads like a file, while it drains what the child prints and watches the clock."""

    def __init__(self, control: socket.socket, request: bytes, ticket: Ticket, memory: int) -> None:
        pairs = [socket.socketpair() for _ in range(3)]
        self.channel, self.printed, self.status = (ours for ours, _ in pairs)
        self.ticket, self.memory = ticket, memory
        self.capture = Capture()
        self.imported: list[str] = []
        self.ending: dict[str, Any] | None = None
        self.poll = select.poll()
        for ours, _ in pairs:
            ours.setblocking(False)
            self.poll.register(ours, select.POLLIN)
        self.poll.register(ticket.alarm, select.POLLIN)
        try:
            self.hand_over(control, request, [theirs.fileno() for _, theirs in pairs])
        except OSError:
            self.close()
            raise
        finally:
            for _, theirs in pairs:
                theirs.close()

    def hand_over(self, control: socket.socket, request: bytes, handles: list[int]) -> None:
        """Wait for the server's receipt, since macOS drops a socket that is closed on its way."""
        lost = Stopped("crash", "the sandbox's server has ended")
        try:
            socket.send_fds(control, [request], handles)
            self.poll.register(server := control.fileno(), select.POLLIN)
        except (OSError, ValueError):
            raise lost from None
        while self.status.fileno() not in (ready := dict(self.poll.poll(self.ticket.left() * 1000))):
            if server in ready and self.ticket.left():
                raise lost
        self.poll.unregister(server)
        self.status.recv(1)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            while self.wait(select.POLLIN):
                with contextlib.suppress(BlockingIOError):
                    return self.channel.recv_into(buffer)
        except ConnectionError:
            pass
        return 0

    def send(self, buffers: list[Any]) -> None:
        # A child that stops reading may still have said why, so a closed channel is no error here.
        with contextlib.suppress(ConnectionError):
            for buffer in buffers:
                view = memoryview(buffer)
                while len(view):
                    try:
                        view = view[self.channel.send(view) :]
                    except BlockingIOError:
                        if not self.wait(select.POLLOUT):
                            return

    def wait(self, event: int) -> bool:
        """Wait until the channel is ready. False: it never will be, as the child has ended."""
        self.poll.modify(self.channel, event)
        while True:
            ready = dict(self.poll.poll(self.ticket.left() * 1000))
            if self.printed.fileno() in ready:
                self.drain()
                if self.capture.total > MAX_OUTPUT:
                    raise Stopped("error", f"the job printed more than {MAX_OUTPUT >> 20} MiB")
            if self.channel.fileno() in ready:
                return True
            if self.status.fileno() in ready:
                return False

    def drain(self) -> None:
        with contextlib.suppress(BlockingIOError, ConnectionError, KeyError):
            for _ in range(16):  # more than a socket holds, yet a flood cannot keep us here
                if not (data := self.printed.recv(1 << 16)):
                    self.poll.unregister(self.printed)
                    return
                self.capture.add(data)

    def exchange(self, request: list[Any], *, last: bool) -> Outcome:
        """One request and its reply. After any failure but an exception in the job, the child is gone."""
        started, self.capture = time.monotonic(), Capture()
        stream, value = io.BufferedReader(self, 1 << 16), None
        try:
            self.send(request)
            reply = read_reply(stream, self.memory)
            status, value, error, self.imported = reply.values()
        except Truncated:
            status, error = self.explain()
        except (CodecError, MemoryError) as fault:
            status, error, last = "crash", f"the job's reply cannot be read: {fault}", True
        except Stopped as stop:
            status, error, last = stop.status, str(stop), True
        finally:
            stream.detach()
        if last:
            self.end(GRACE_SECONDS)
        self.drain()
        return Outcome(status, value, error, self.capture.text(), time.monotonic() - started)

    def explain(self) -> tuple[Status, str]:
        ending = self.end(10 * GRACE_SECONDS)
        self.drain()
        if self.ticket.cancelled:
            return "cancelled", "the job was cancelled"
        if ending.get("killed_for") == "memory":
            return "memory", f"the job ran out of memory (jobs share {self.memory >> 20} MiB)"
        if ending.get("killed_for") == "processes":
            return "crash", "the job started too many processes"
        if "cause" in ending:
            return "crash", ending["cause"]
        return explain_exit(ending.get("code"), self.capture.text())

    def end(self, patience: float) -> dict[str, Any]:
        """Have the child's whole process tree killed, and learn how the child ended."""
        if self.ending is None:
            self.ending = {}
            with contextlib.suppress(OSError):
                self.status.shutdown(socket.SHUT_WR)
            with contextlib.suppress(OSError, ValueError):
                self.status.settimeout(patience)
                self.ending = json.loads(self.status.recv(4096))
        return self.ending

    def close(self) -> None:
        for end in (self.channel, self.printed, self.status):
            end.close()
        super().close()
