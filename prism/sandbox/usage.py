"""Inside a sandbox: what each job's process group uses. Rlimits cannot sum a group, nor bind root."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

PAGE = os.sysconf("SC_PAGE_SIZE")


def processes() -> Iterator[tuple[int, int, int]]:
    """The id, group and resident bytes of every visible process."""
    if sys.platform != "linux":
        yield from processes_by_ps()
        return
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with contextlib.suppress(OSError, IndexError):
            fields = Path(f"/proc/{name}/stat").read_bytes().rpartition(b")")[2].split()
            yield int(name), int(fields[2]), int(fields[21]) * PAGE


def processes_by_ps() -> Iterator[tuple[int, int, int]]:
    with contextlib.suppress(OSError):
        listing = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "pgid=", "-o", "rss="], capture_output=True)
        for pid, group, kilobytes in map(bytes.split, listing.stdout.splitlines()):
            yield int(pid), int(group), int(kilobytes) * 1024


def counter(path: str, name: str) -> int | None:
    try:
        found = re.search(rf"^{name}:?\s+(\d+)", Path(path).read_text(), re.MULTILINE)
    except OSError:
        return None
    return int(found[1]) if found else None


def oom_kills() -> int | None:
    """How many processes the kernel has killed for memory, in any cgroup."""
    return counter("/proc/vmstat", "oom_kill")


def threads_in_system() -> int | None:
    with contextlib.suppress(OSError):
        return int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
    return None


def offenders(groups: Mapping[int, int], memory: int) -> dict[int, str]:
    """Which of `groups` (each with the processes that it may have) to kill, and why.

    Jobs share `memory`. When it is used up, the largest one goes.
    """
    members: dict[int, dict[int, int]] = {group: {} for group in groups}
    for pid, group, resident in processes():
        if group in members:
            members[group][pid] = resident
    crowded = {group: "processes" for group in groups if len(members[group]) > groups[group]}
    if crowded or sum(sum(sizes.values()) for sizes in members.values()) <= memory:
        return crowded
    # Resident sizes count the pages that forks share once for each. The true share is slower to read.
    used = {
        group: sum(
            (counter(f"/proc/{pid}/smaps_rollup", "Pss") or resident // 1024) * 1024
            for pid, resident in sizes.items()
        )
        for group, sizes in members.items()
    }
    return {max(used, key=used.__getitem__): "memory"} if sum(used.values()) > memory else {}
