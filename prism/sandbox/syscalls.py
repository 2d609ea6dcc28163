"""Inside a sandbox: the seccomp filter that closes what neither namespaces nor Landlock cover."""

from __future__ import annotations

import ctypes
import errno
import os
import struct
from typing import Any

# Machine: (column in NUMBERS, the kernel's AUDIT_ARCH value).
MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
# fmt: off
NUMBERS = {
    "socket": (41, 198), "socketpair": (53, 199), "bind": (49, 200), "connect": (42, 203),
    "shmget": (29, 194), "shmat": (30, 196), "shmctl": (31, 195), "semget": (64, 190), "semop": (65, 193),
    "semctl": (66, 191), "semtimedop": (220, 192), "msgget": (68, 186), "msgsnd": (69, 189),
    "msgrcv": (70, 188), "msgctl": (71, 187), "mq_open": (240, 180), "mq_unlink": (241, 181),
    "add_key": (248, 217), "request_key": (249, 218), "keyctl": (250, 219), "ptrace": (101, 117),
    "process_vm_readv": (310, 270), "process_vm_writev": (311, 271), "unshare": (272, 97),
    "setns": (308, 268), "bpf": (321, 280), "perf_event_open": (298, 241), "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425), "clone": (56, 220), "clone3": (435, 435), "setsid": (112, 157),
    "setpgid": (109, 154), "kill": (62, 129), "tkill": (200, 130), "tgkill": (234, 131),
    "rt_sigqueueinfo": (129, 138), "rt_tgsigqueueinfo": (297, 240), "pidfd_send_signal": (424, 424),
    "prlimit64": (302, 261), "setpriority": (141, 140), "sched_setscheduler": (144, 119),
    "sched_setattr": (314, 274), "fcntl": (72, 25), "truncate": (76, 45), "chmod": (90, None),
    "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452), "chown": (92, None),
    "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54), "utime": (132, None),
    "utimes": (235, None), "futimesat": (261, None), "utimensat": (280, 88), "setxattr": (188, 5),
    "lsetxattr": (189, 6), "fsetxattr": (190, 7), "setxattrat": (463, 463), "removexattr": (197, 14),
    "lremovexattr": (198, 15), "fremovexattr": (199, 16), "removexattrat": (466, 466),
    "inotify_add_watch": (254, 27), "fanotify_init": (300, 262),
}
# Ways to reach the network or another process, and kernel features that no job needs.
REFUSED = (
    "socket", "bind", "connect", "shmget", "shmat", "shmctl", "semget", "semop", "semctl", "semtimedop",
    "msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink", "add_key", "request_key", "keyctl",
    "ptrace", "process_vm_readv", "process_vm_writev", "unshare", "setns", "bpf", "perf_event_open",
    "userfaultfd", "io_uring_setup", "inotify_add_watch", "fanotify_init",
)
# fmt: on
METADATA = [name for name in NUMBERS if any(part in name for part in ("chmod", "chown", "utime", "xattr"))]

LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
ALLOW, FAIL_WITH, KILL = 0x7FFF0000, 0x00050000, 0x80000000
CLONE_NEWUSER, SOCK_STREAM, F_SETOWN, F_SETOWN_EX = 0x10000000, 1, 8, 15
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
ALL_BITS = 0xFFFFFFFF

libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: Any) -> int:
    """Call the C library. Integers go as longs, since prctl and syscall take variable arguments."""
    result = getattr(libc, function)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def step(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, value & ALL_BITS)


def fail(code: int) -> list[bytes]:
    """Code 0 reports success and does nothing."""
    return [step(RETURN, FAIL_WITH | code)]


def by_argument(position: int, values: list[int], *, allow: bool, mask: int = ALL_BITS) -> list[bytes]:
    """Allow only these values of an argument, or all but these."""
    verdicts = [*fail(errno.EPERM), step(RETURN, ALLOW)]
    tests = [step(IF_EQUAL, value, len(values) - i) for i, value in enumerate(values)]
    return [step(LOAD, 16 + 8 * position), step(AND, mask), *tests, *(verdicts if allow else verdicts[::-1])]


def restrict(*, shares_host: bool, guard_signals: bool = False) -> None:
    """Filter this process and its descendants. `shares_host`: it sees the host's files and process ids."""
    rules = {name: fail(errno.EPERM) for name in REFUSED}
    rules["socketpair"] = by_argument(1, [SOCK_STREAM], allow=True, mask=0xF)  # datagrams can be addressed
    rules["clone"] = by_argument(0, [0], allow=True, mask=CLONE_NEWUSER)
    rules["clone3"] = fail(errno.ENOSYS)  # its flags cannot be inspected; the C library then uses clone
    # All that a job starts stays in its process group, where it is counted and killed.
    rules["setsid"] = rules["setpgid"] = fail(0)
    me = os.getpid()
    if shares_host:
        # Landlock does not guard metadata. Pretending keeps shutil.copy and the like working.
        rules.update({name: fail(0) for name in METADATA})
        rules["truncate"] = fail(errno.EPERM)
        rules["setpriority"] = rules["sched_setscheduler"] = rules["sched_setattr"] = fail(0)
        rules["prlimit64"] = by_argument(0, [0, me], allow=True)
    if guard_signals:
        rules["kill"] = by_argument(0, [0, me, -me], allow=True)
        rules["tgkill"] = by_argument(0, [me], allow=True)
        rules["fcntl"] = by_argument(1, [F_SETOWN, F_SETOWN_EX], allow=False)
        for name in ("tkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "pidfd_send_signal"):
            rules[name] = fail(errno.EPERM)

    column, architecture = MACHINES[os.uname().machine]
    # Another ABI (i386, x32) has other numbers, and would pass by every rule.
    program = [step(LOAD, 4), step(IF_EQUAL, architecture, 1), step(RETURN, KILL)]
    program += [step(LOAD, 0), step(IF_AT_LEAST, 0x40000000, 0, 1), *fail(errno.ENOSYS)]
    for name, rule in rules.items():
        if (number := NUMBERS[name][column]) is not None:
            program += [step(IF_EQUAL, number, 0, len(rule)), *rule]
    program.append(step(RETURN, ALLOW))
    code = ctypes.create_string_buffer(b"".join(program))
    call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call(
        "prctl", PR_SET_SECCOMP, SECCOMP_MODE_FILTER, struct.pack("HP", len(program), ctypes.addressof(code))
    )
