"""Downloads DARE-Bench."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from evaluation.model import Settings
from evaluation.suites.dare import DareBench
from profilers.errors import InputError


def fetch(url: str, folder: Path) -> Path:
    """Clone `url` to `folder`, unless it is there already. Returns the folder to pass as --data."""
    if not (folder.exists() and any(folder.iterdir())):
        if shutil.which("git") is None:
            raise InputError("fetching the benchmark needs git; install it and retry.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Cloned aside, so that an interrupted download never looks like a finished one.
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".fetch-") as aside:
            clone = Path(aside) / "clone"
            command = ["git", "clone", "--quiet", "--depth", "1", "--", url, str(clone)]
            environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
            done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
            if done.returncode:
                raise InputError(f"git could not clone {url}: {' '.join(done.stderr.split())}")
            _tasks_in(clone, f"{url} is not DARE-Bench: it has no question_list.json.")
            clone.replace(folder)
    return _tasks_in(folder, f"{folder} holds other files; name an empty or new folder.")


def _tasks_in(folder: Path, otherwise: str) -> Path:
    try:
        return DareBench(folder, Settings()).root
    except InputError:
        raise InputError(otherwise) from None
