"""Read and profile the user's tables."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prism.data.future import future_rows
from prism.data.outputs import output_columns, submission_layout
from prism.data.timeline import key_columns, profile_table
from prism.run.context import RunContext
from prism.runtime.tables import (
    labelled_rows,
    load_rows,
    load_table,
    load_training,
    unread_cells,
)
from prism.validation.metrics import family_of
from profilers.errors import InputError
from profilers.model import Profile, Target
from profilers.names import require_columns
from profilers.parsing import typed_frame
from profilers.series import Timeline


@dataclass(frozen=True, eq=False)
class Dataset:
    """`table` and `rows` are the training table and the rows to predict as read; `X` and `X_new` are their
    typed features."""

    profile: Profile
    layout: dict[str, Any]
    timeline: Timeline | None
    table: pd.DataFrame
    X: pd.DataFrame
    rows: pd.DataFrame | None
    X_new: pd.DataFrame | None

    def training(self, target: Target) -> tuple[pd.DataFrame, np.ndarray, np.ndarray | None]:
        """All the rows that the final fit may use."""
        return labelled_rows(self.table, self.X, self.layout, target.spec())

    def column(self, name: str, target: Target) -> pd.Series:
        """A key or group column as it was read, for the same rows."""
        return labelled_rows(self.table, self.table[[name]], self.layout, target.spec())[0][name]


def load(run: RunContext) -> Dataset:
    settings = run.settings
    layout: dict[str, Any] = {
        "reading": settings.reading,
        "id": settings.id,
        "verbatim": [
            name for name in (*settings.target, settings.id, settings.group, *settings.entity) if name
        ],
    }
    table = load_training(run.train, layout)
    if "decimal_with" in table.attrs:
        layout["decimal_with"] = table.attrs["decimal_with"]
    named = [
        *settings.target,
        *settings.drop,
        *settings.entity,
        settings.group,
        settings.weight,
        settings.time,
    ]
    require_columns([name for name in named if name], table.columns, "the training table")
    test = None if run.test is None else load_table(run.test, layout, layout["verbatim"])
    if settings.id and test is not None:
        require_columns([settings.id], test.columns, "the table to predict")
    if test is not None and test.empty:
        raise InputError("The table to predict has no rows.")
    for note in () if test is None else test.attrs.get("notes", ()):
        run.note(f"In the table to predict: {note[0].lower()}{note[1:]}")
    if test is not None and "doubt" in test.attrs:
        table.attrs.setdefault("doubt", test.attrs["doubt"])

    options: dict[str, Any] = {
        "test": None if test is None else test.drop(columns=list(settings.target), errors="ignore"),
        "task": settings.task,
        "metric": family_of(settings.metric),
        "id_column": settings.id,
        "group": settings.group,
        "ignore": (*settings.drop, *filter(None, [settings.weight])),
        "dayfirst": settings.dayfirst,
        "unattended": settings.unattended,
        "seed": settings.seed,
    }
    profile, timeline = profile_table(table, settings, options)
    key = settings.id or profile.id_column
    keys = [key] if key and (test is None or key in test.columns) else []
    source = run.test
    if (profile.series or settings.task == "forecasting") and (test is None or not settings.id):
        keys = key_columns(timeline, settings, test)
    if timeline:
        if settings.horizon:
            source = future_rows(timeline, table, settings.horizon)
        table, layout["history"] = timeline.history, timeline.plan
    layout |= {
        "columns": [column.spec() for column in profile.features],
        "keys": keys,
        "weight": weight_spec(table, settings.weight),
        "outputs": output_columns(run, profile.targets),
    }
    if run.submission:
        layout |= submission_layout(run.submission)
    for message in profile.warnings:
        run.warn(message)
    for message in profile.notes:
        run.note(message)

    X = typed_frame(table, layout["columns"])
    rows = None if source is None else load_rows(source, layout)
    X_new = None if rows is None else typed_frame(rows, layout["columns"])
    for message in [] if rows is None else unread_cells(rows, X_new):
        run.warn(message)
    # Only these are read again; letting go of the rest halves the memory of a large table.
    kept = {*settings.target, settings.weight, profile.group, *layout["keys"]}
    table = table[[name for name in table.columns if name in kept]].copy()
    return Dataset(profile, layout, timeline, table, X, rows, X_new)


def weight_spec(table: pd.DataFrame, name: str | None) -> dict[str, Any] | None:
    if name is None:
        return None
    spec = {"name": name, "kind": "numeric"}
    weights = typed_frame(table, [spec])[name]
    if bad := int((~(weights >= 0)).sum()):
        raise InputError(f"The weight column {name!r} has {bad} blank, negative or non-numeric values.")
    if not weights.any():
        raise InputError(f"Every weight in {name!r} is zero.")
    return spec
