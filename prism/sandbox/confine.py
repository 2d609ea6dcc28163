"""Inside a sandbox: three ways to fork a child and shut it in."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import struct
import sys
import tempfile
from pathlib import Path
from typing import Any

from .syscalls import PR_SET_NO_NEW_PRIVS, call, restrict

CLONE_NEWNS, CLONE_NEWPID = 0x00020000, 0x20000000
MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_BIND, MS_REC, MS_PRIVATE = 1, 2, 4, 8, 1 << 12, 1 << 14, 1 << 18
PR_SET_PDEATHSIG, CAPABILITY_VERSION_3 = 1, 0x20080522

LANDLOCK_CREATE, LANDLOCK_ADD_RULE, LANDLOCK_RESTRICT = 444, 445, 446
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, TRUNCATE = 1, 2, 4, 8, 1 << 14
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
SCOPE_SOCKETS_AND_SIGNALS = 3


def drop_capabilities() -> None:
    call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call("capset", struct.pack("Ii", CAPABILITY_VERSION_3, 0), bytes(24))


def signal_at_parents_death(number: int) -> None:
    if sys.platform == "linux":
        call("prctl", PR_SET_PDEATHSIG, number, 0, 0, 0)


def remove_tree(folder: str) -> None:
    """Remove a job's folder, whatever modes the job left on it."""
    with contextlib.suppress(OSError):
        Path(folder).chmod(0o700)
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


class Plain:
    """A process group and a folder of its own. This keeps accidents apart, and stops no attack."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.folders: dict[int, str] = {}
        self.folder = ""

    def fork(self) -> int:
        self.folder = tempfile.mkdtemp(prefix="job-", dir=self.settings["scratch"])
        pid = os.fork()
        self.folders[pid] = self.folder
        return pid

    def enter(self) -> str:
        """In the child: give up everything but its own folder, which is returned."""
        signal_at_parents_death(signal.SIGKILL)
        return self.folder

    def kill(self, pid: int) -> None:
        for target in (pid, -pid):  # a child that has only just started leads no group yet
            with contextlib.suppress(OSError):
                os.kill(target, signal.SIGKILL)

    def clear(self, pid: int) -> None:
        """The child has been reaped: remove what it left."""
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
        with contextlib.suppress(RecursionError):
            remove_tree(self.folders.pop(pid))


class Landlock(Plain):
    """The kernel's unprivileged access rules: they work where namespaces are forbidden."""

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__(settings)
        self.abi = call("syscall", LANDLOCK_CREATE, None, 0, 1)
        self.rights = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(self.abi, 16)) - 1
        self.rules = [rule for path in settings["visible"] for rule in self.read_rules(Path(path))]
        self.rules += [(f"/dev/{name}", READ_FILE | WRITE_FILE) for name in ("null", "zero", "urandom")]
        self.rules += [(f"/proc/{name}", READ_FILE) for name in ("cpuinfo", "meminfo", "stat")]

    def read_rules(self, path: Path) -> list[tuple[str, int]]:
        """Landlock can only grant, so a folder that holds something hidden is granted entry by entry."""
        real, hidden = path.resolve(), [Path(name).resolve() for name in self.settings["hidden"]]
        if real in hidden:
            return []
        above = {parent for name in hidden for parent in name.parents}
        rules, pending = [], [real]
        while pending:
            entry = pending.pop()
            if entry in above:
                rules.append((str(entry), READ_DIR))
                pending += [inner for inner in entry.iterdir() if not inner.is_symlink()]
            elif entry not in hidden:
                rules.append((str(entry), EXECUTE | READ_FILE | READ_DIR))
        return rules

    def enter(self) -> str:
        folder = super().enter()
        scoped = self.abi >= 6
        attributes = struct.pack("QQQ", self.rights, 0, SCOPE_SOCKETS_AND_SIGNALS if scoped else 0)
        ruleset = call("syscall", LANDLOCK_CREATE, attributes, len(attributes), 0)
        os.open("/proc/self", os.O_PATH)  # left open: the kernel would forget the entry, and its rule
        for path, rights in [*self.rules, ("/proc/self", READ_FILE | READ_DIR), (folder, self.rights)]:
            try:
                handle = os.open(path, os.O_PATH)
            except OSError:
                continue
            rights &= self.rights if Path(path).is_dir() else self.rights & FILE_RIGHTS
            call("syscall", LANDLOCK_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, handle), 0)
            os.close(handle)
        drop_capabilities()
        call("syscall", LANDLOCK_RESTRICT, ruleset, 0)
        os.close(ruleset)
        restrict(shares_host=True, guard_signals=not scoped)
        return folder


class Namespaces(Plain):
    """Within bubblewrap's namespaces, each child gets process ids, /proc and /tmp of its own."""

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__(settings)
        self.own_pids = os.open("/proc/self/ns/pid", os.O_RDONLY)
        self.sleep = shutil.which("sleep") or "/bin/sleep"
        self.inits: dict[int, int] = {}

    def fork(self) -> int:
        call("unshare", CLONE_NEWPID)
        try:
            # Process 1 ignores signals, so the job must not be it. Its death ends the whole namespace.
            init = os.posix_spawn(self.sleep, ["sleep", str(2**31 - 1)], {})
            try:
                pid = os.fork()
            except OSError:
                os.kill(init, signal.SIGKILL)
                raise
        except OSError:
            call("setns", self.own_pids, CLONE_NEWPID)
            raise
        if pid:
            call("setns", self.own_pids, CLONE_NEWPID)
            self.inits[pid] = init
        return pid

    def enter(self) -> str:
        os.close(self.own_pids)
        call("unshare", CLONE_NEWNS)
        call("mount", None, b"/", None, MS_REC | MS_PRIVATE, None)
        # The new /tmp and /dev/shm would cover an environment or a readable path that lies there.
        private = ("/tmp", "/dev/shm")
        covered = [
            path for path in self.settings["visible"] if any(path.startswith(f"{p}/") for p in private)
        ]
        handles = {Path(path): os.open(path, os.O_PATH) for path in covered}
        options = f"size={self.settings['disk']},nr_inodes=100000".encode()
        for folder in private:
            call("mount", b"tmpfs", folder.encode(), b"tmpfs", MS_NOSUID | MS_NODEV, options)
        for path, handle in handles.items():
            source = Path(f"/proc/self/fd/{handle}")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.mkdir() if source.is_dir() else path.touch()
            call("mount", bytes(source), bytes(path), None, MS_BIND | MS_REC, None)
            os.close(handle)
        call("mount", b"proc", b"/proc", b"proc", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, None)
        drop_capabilities()
        restrict(shares_host=False)
        Path("/tmp/.job").mkdir()
        return "/tmp/.job"

    def kill(self, pid: int) -> None:
        os.kill(self.inits[pid], signal.SIGKILL)

    def clear(self, pid: int) -> None:
        self.kill(pid)
        os.waitpid(self.inits.pop(pid), 0)  # returns once the namespace is empty


CONFINEMENTS = {"bubblewrap": Namespaces, "landlock": Landlock, "subprocess": Plain}
