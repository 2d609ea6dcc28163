"""Hides a suite's answers from a plug-in solver, which may run generated code outside our sandbox.

The solver keeps the rest of the machine and the network, since it needs its own files and its LLM.
"""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path


def masking(hidden: Sequence[Path]) -> list[str]:
    """What goes before a command, so that it finds nothing at these paths. Empty without bubblewrap."""
    present = [path.resolve() for path in hidden if path.exists()]
    return _bubblewrap(present) if present and can_mask() else []


@functools.cache
def can_mask() -> bool:
    if not shutil.which("bwrap"):
        return False
    return subprocess.run([*_bubblewrap([]), "true"], capture_output=True, check=False).returncode == 0


def _bubblewrap(hidden: Sequence[Path]) -> list[str]:
    # Without a user namespace, /proc/PID/root would lead back out. Root needs this one capability to nest
    # a sandbox of its own, and others do not.
    command = ["bwrap", "--unshare-user", "--dev-bind", "/", "/", "--cap-drop", "ALL"]
    command += ["--cap-add", "CAP_SETFCAP"] if os.getuid() == 0 else []
    for path in hidden:
        command += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
    return [*command, "--"]
