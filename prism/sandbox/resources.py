"""The cores and memory that this process may use: a container's limits, not its host's."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def cgroup_folders(controller: str) -> Iterator[Path]:
    """This process's cgroups, version 1 or 2, and their ancestors: a limit on any of them binds."""
    for line in words(MEMBERSHIP):
        if line.count(":") < 2:
            continue
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (CGROUPS / controllers / level for level in (group, *group.parents))


def cores() -> int:
    found = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for folder in cgroup_folders("cpu"):
        quota = words(folder / "cpu.max") or [
            *words(folder / "cpu.cfs_quota_us"),
            *words(folder / "cpu.cfs_period_us"),
        ]
        if len(quota) == 2 and quota[0].isdigit():
            found.append(int(quota[0]) // int(quota[1]))
    return max(1, min(found))


def memory_bytes() -> int:
    found = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for folder in cgroup_folders("memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            found += [int(word) for word in words(folder / name) if word.isdigit()]
    return min(found)
