"""Reads a user's table for `make-task`: its cells as they are spelled, its kind of task and its times."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from evaluation.suites.make_task import Design, make_task
from prism.run.settings import TASKS
from prism.runtime.reading import read_table
from profilers import profile
from profilers.dates import infer_dates
from profilers.errors import InputError
from profilers.names import require_columns
from profilers.parsing import parse_dates


def task_from_file(
    table: Path, design: Design, root: Path, drop: Sequence[str], dayfirst: bool | None
) -> tuple[Design, list[str]]:
    """The design, with its task filled in where that was empty, and the variants made."""
    if design.task and design.task not in TASKS:
        raise InputError(f"unknown task {design.task!r}; the tasks are {', '.join(TASKS)}.")
    frame = read_table(table, verbatim=True)
    frame = frame.mask(frame.eq(""))
    require_columns(drop, frame.columns, table.name)
    frame = frame.drop(columns=list(drop))
    require_columns([*design.targets, *filter(None, [design.time])], frame.columns, table.name)
    if not design.task:
        design = replace(design, task="forecasting" if design.entities else _task(table, design.targets))
    times = _times(frame[design.time], dayfirst) if design.time else None
    return design, make_task(frame, design, root, times)


def _task(table: Path, targets: Sequence[str]) -> str:
    found = profile(read_table(table), targets, unattended=True).targets
    if len(kinds := {target.task for target in found}) > 1:
        raise InputError("a task's targets must be all classes or all numbers; say which with --task.")
    return kinds.pop()


def _times(cells: pd.Series, dayfirst: bool | None) -> pd.Series:
    if (numbers := pd.to_numeric(cells, errors="coerce")).count() == cells.count():
        return numbers
    reading = infer_dates(cells, dayfirst=dayfirst, unattended=False, required=True)
    if reading is None:
        raise InputError(f"--time {cells.name} holds neither dates nor numbers.")
    return pd.Series(parse_dates(cells, reading), index=cells.index)
