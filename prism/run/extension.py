"""Keep a finished search's trials, so that `--resume` with a larger budget can go on from them."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from prism.run.context import RunContext
from prism.run.folder import RECORD, SEARCH, STATE, TRIALS, clear_state, remove, trial_files, write_start
from prism.run.record import read_record, start_record
from prism.run.settings import DEFAULT_BUDGET, DEFAULT_BUDGET_WITH_MODEL


def finished(folder: Path) -> bool:
    return (folder / RECORD).exists() and read_record(folder)["status"] == "done"


def keep_search(folder: Path, trials: int) -> None:
    """Of a finished run's state, only its start and its first `trials` are kept."""
    remove([folder / SEARCH])
    (kept := folder / SEARCH / Path(TRIALS).name).mkdir(parents=True)
    (folder / STATE / "start.json").rename(folder / SEARCH / "start.json")
    for path in trial_files(folder / TRIALS)[:trials]:
        path.rename(kept / path.name)
    clear_state(folder)


def extends(run: RunContext, record: dict[str, Any]) -> bool:
    """Whether this run has more time than the finished one had, and a search that could use it."""
    settings = record["settings"]
    before = settings["budget"] or (DEFAULT_BUDGET_WITH_MODEL if settings["model"] else DEFAULT_BUDGET)
    wanted = settings["trials"] is None or record["cut_short"]
    return record["kind"] == "search" and wanted and run.settings.seconds > before


def reopen(run: RunContext) -> None:
    """Give the finished run a state to resume. Its results stay in place until new ones are delivered."""
    if (run.folder / STATE / "start.json").exists():
        return  # An earlier attempt to go on was stopped.
    if (run.folder / SEARCH).is_dir():
        shutil.copytree(run.folder / SEARCH, run.folder / STATE, dirs_exist_ok=True)
    else:
        run.note("That run kept no trials, so the search starts again.")
        write_start(run.folder, {**start_record(run), "sized_for": [run.settings.seconds, run.cores]})
