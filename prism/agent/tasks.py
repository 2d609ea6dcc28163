"""Make one task of each target."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from prism.data.dataset import Dataset
from prism.data.timeline import backtests, floor_skill
from prism.run.context import RunContext
from prism.runtime.tables import (
    sample_rows,
)
from prism.validation.folds import make_folds
from prism.validation.sizing import SPLITS, size_search
from prism.validation.task import Task
from profilers.errors import InputError
from profilers.model import Profile, Target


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


def make_tasks(run: RunContext, data: Dataset, seconds: float, cores: int) -> list[Task]:
    targets = data.profile.targets
    return [make_task(run, data, target, seconds / len(targets), cores) for target in targets]


def make_task(run: RunContext, data: Dataset, target: Target, seconds: float, cores: int) -> Task:
    profile, timeline = data.profile, data.timeline
    X, y, weight = data.training(target)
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
        return Task(target, X, y, weight, folds, validation, ctx, *sized, floor=floor_skill(profile))

    groups, kind = None, "stratified" if target.classes else "shuffled"
    if profile.group:
        values = data.column(profile.group, target).iloc[keep]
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
    return Task(target, X, y, weight, folds, validation, ctx, total, sizing.fit_seconds, len(y) < total)
