"""The run folder: its files, and the rules that keep a user's earlier results and inputs safe."""

from __future__ import annotations

import json
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from prism.run.settings import Settings
from profilers.errors import InputError
from skills_kb.files import write_json

PREDICTION = "prediction.csv"
INTERVALS = "intervals.csv"
SCRIPT = "pipeline.py"
REPORT = "report.html"
RECORD = "run.json"
RECIPE = "recipe.yaml"
EXCHANGES = "llm.jsonl"
FIT = "fit"
# What `--resume` needs. When the run has finished, its start and its trials move to SEARCH.
SEARCH = f"{FIT}/search"
STATE = ".prism-state"
TRIALS = f"{STATE}/trials"
CHECKPOINTS = f"{STATE}/checkpoints.sqlite"
OUTPUTS = (PREDICTION, INTERVALS, SCRIPT, REPORT, RECORD, RECIPE, FIT)
STATE_FORMAT = 1
# A run from before these settings existed has their defaults.
ADDED_SETTINGS = {"validation": "auto", "gap": None}
FREE_ON_RESUME = {"resume", "overwrite", "quiet", "out", "budget", "token_cap", "allow_unisolated"}


def new_folder(name: str) -> Path:
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for number in count(1):
        folder = Path("prism-runs", stem if number == 1 else f"{stem}-{number}")
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


@contextmanager
def claimed(folder: Path, settings: Settings, inputs: Sequence[Path]) -> Iterator[None]:
    """Hold the folder for one run. One that fails before it writes anything leaves nothing behind."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out names {folder}, which is a file. Name a folder.")
    ours = [(folder / name).resolve() for name in OUTPUTS]
    for path in inputs:
        if any(path.resolve().is_relative_to(output) for output in ours):
            raise InputError(f"The run would write over its own input {path}. Choose another --out.")
    present = [name for name in OUTPUTS if (folder / name).exists()]
    if present and not (settings.resume or settings.overwrite):
        raise InputError(
            f"{folder} already holds {present[0]}. Choose another --out, or add --resume to go on with that "
            "run or --overwrite to replace it."
        )
    if present and settings.resume and not (folder / RECORD).exists() and not (folder / STATE).exists():
        raise InputError(f"{folder} holds {present[0]} but no run to resume. Choose another --out.")
    existed = folder.exists() and settings.out is not None
    (folder / STATE).mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / STATE / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another run is using {folder}. Wait for it, or choose another --out.") from None
    try:
        yield
    finally:
        lock.release()
        (folder / STATE / "lock").unlink(missing_ok=True)
        with suppress(OSError):
            (folder / STATE).rmdir()
            if not existed:
                folder.rmdir()


def trial_files(folder: Path) -> list[Path]:
    """In order, and without any hidden draft that a kill has left."""
    return sorted(folder.glob("[!.]*.npz"))


def remove(paths: Sequence[Path]) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def clear_state(folder: Path) -> None:
    remove([path for path in (folder / STATE).iterdir() if path.name != "lock"])
    remove(list(folder.glob(".*partial*")))


def clear_outputs(folder: Path) -> None:
    """Remove an earlier run's files, and no others."""
    remove([*(folder / name for name in OUTPUTS if name != FIT), *(folder / FIT).glob("*.pickle")])
    remove([folder / SEARCH])
    clear_state(folder)


def read_start(folder: Path, start: dict[str, Any]) -> dict[str, Any] | None:
    """How the unfinished run in this folder began, if there is one. It must have begun like `start`."""
    path = folder / STATE / "start.json"
    if not path.exists():
        return None
    stored = json.loads(path.read_text(encoding="utf-8"))
    if stored.get("format") != STATE_FORMAT:
        raise InputError(f"The run in {folder} was started by a newer PRISM. Upgrade, or use --overwrite.")
    require_same_start(folder, stored, start)
    return stored


def require_same_start(folder: Path, stored: dict[str, Any], start: dict[str, Any]) -> None:
    changed = [
        f"--{name.replace('_', '-')}"
        for name, value in (ADDED_SETTINGS | stored["settings"]).items()
        if name not in FREE_ON_RESUME and start["settings"].get(name) != value
    ]
    for name in ("train", "test", "valid"):
        if (stored.get(name) or {}).get("sha256") != (start[name] or {}).get("sha256"):
            changed.append(f"the {name} data")
    for name, table in stored.get("related", {}).items():
        if table["sha256"] != start["related"].get(name, {}).get("sha256"):
            changed.append(f"the related table {name!r}")
    if changed:
        raise InputError(
            f"The run in {folder} cannot be resumed, because it differs in {', '.join(changed)}. "
            "Repeat the original command with --resume, or start again with --overwrite."
        )


def write_start(folder: Path, start: dict[str, Any]) -> None:
    write_json(folder / STATE / "start.json", {"format": STATE_FORMAT, **start})
