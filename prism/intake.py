"""Read and profile the user's tables, and make one problem of each target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prism.context import RunContext
from prism.folds import make_folds
from prism.forecasting.future import future_rows
from prism.forecasting.timeline import backtests, floor_skill, key_columns, profile_table
from prism.outputs import output_columns, submission_layout
from prism.problem import Problem
from prism.runtime.tables import (
    labelled_rows,
    load_rows,
    load_table,
    load_training,
    sample_rows,
    unread_cells,
)
from prism.sizing import SPLITS, size_search
from profilers.errors import InputError
from profilers.model import Profile, Target
from profilers.names import require_columns
from profilers.parsing import typed_frame
from profilers.series import Timeline


@dataclass(frozen=True, eq=False)
class Dataset:
    """`table` and `rows` are the training table and the rows to predict as read; `X` and `X_new` are their
    typed features. `seconds` is the budget that the problems were sized for."""

    profile: Profile
    layout: dict[str, Any]
    problems: list[Problem]
    table: pd.DataFrame
    X: pd.DataFrame
    rows: pd.DataFrame | None
    X_new: pd.DataFrame | None
    seconds: float

    def training(self, problem: Problem) -> tuple[pd.DataFrame, np.ndarray, np.ndarray | None]:
        """All the rows that the final fit may use."""
        return labelled_rows(self.table, self.X, self.layout, problem.target.spec())


def load(run: RunContext, seconds: float, cores: int) -> Dataset:
    """`seconds` and `cores` are what the search is sized for."""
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
        "metric": settings.metric,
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
    share = seconds / len(profile.targets)
    problems = [
        make_problem(run, profile, timeline, layout, table, X, target, share, cores)
        for target in profile.targets
    ]
    return Dataset(profile, layout, problems, table, X, rows, X_new, seconds)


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


def block_context(run: RunContext, profile: Profile, target: Target) -> dict[str, Any]:
    """The part of `ctx` that is the same for every block; see docs/blocks.md."""
    return {
        "task": target.task,
        "metric": target.metric,
        "target": target.name,
        "n_classes": len(target.classes),
        "text": [column.name for column in profile.features if column.kind == "text"],
        "challenges": {c.tag: list(c.columns) for c in profile.challenges_for(target.name)},
        "group": profile.group,
        "time": None,
        "entities": [],
        "series": profile.series,
        "seed": run.settings.seed,
        "effort": 1.0,
    }


def make_problem(
    run: RunContext,
    profile: Profile,
    timeline: Timeline | None,
    layout: dict[str, Any],
    table: pd.DataFrame,
    features: pd.DataFrame,
    target: Target,
    seconds: float,
    cores: int,
) -> Problem:
    X, y, weight = labelled_rows(table, features, layout, target.spec())
    if not len(y):
        raise InputError(f"No training row has both a value of {target.name!r} and a weight above zero.")
    sizing = size_search(len(y), X.shape[1], len(target.classes), seconds, cores)
    ctx = {**block_context(run, profile, target), "effort": sizing.effort}
    if timeline:
        ctx |= {"time": timeline.time, "entities": timeline.entities}
    total, keep = len(y), sample_rows(X, y, sizing.rows, ctx)
    if len(keep) < total:
        X, y, weight = X.iloc[keep].reset_index(drop=True), y[keep], None if weight is None else weight[keep]
        run.note(f"The search for {target.name!r} used a sample of {len(y):,} of the {total:,} rows.")

    if timeline:
        folds, validation = backtests(timeline, X, sizing.folds)
        sized = (total, sizing.fit_seconds, len(y) < total)
        return Problem(target, X, y, weight, folds, validation, ctx, *sized, floor=floor_skill(profile))

    groups, kind = None, "stratified" if target.classes else "shuffled"
    if profile.group:
        values = labelled_rows(table, table[[profile.group]], layout, target.spec())[0].iloc[keep, 0]
        codes = pd.factorize(values)[0]
        groups, kind = np.where(codes < 0, -1 - np.arange(len(codes)), codes), f"grouped by {profile.group!r}"
        if len(np.unique(groups)) < 2:
            raise InputError(
                f"The group column {profile.group!r} has one value, so no group can be held out."
            )
    elif profile.keep_duplicates_together and X.shape[1]:
        groups, kind = pd.util.hash_pandas_object(X, index=False).to_numpy(), "repeated rows kept together"
    folds = make_folds(
        y,
        stratify=bool(target.classes),
        groups=groups,
        splits=SPLITS,
        repeats=sizing.repeats,
        seed=ctx["seed"],
    )
    splits = len(folds) // sizing.repeats
    folds = folds[: sizing.folds]
    validation = f"{splits}-fold cross-validation ({kind})"
    if len(folds) != splits:
        validation += (
            f", repeated {sizing.repeats} times" if len(folds) > splits else f", on {len(folds)} of the folds"
        )
    return Problem(target, X, y, weight, folds, validation, ctx, total, sizing.fit_seconds, len(y) < total)
