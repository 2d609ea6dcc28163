"""Make one task of each target: its metric, splitter and ensembler are chosen here, once."""

from __future__ import annotations

from typing import Any

from prism.data.dataset import Dataset
from prism.ensemble.greedy import Greedy
from prism.ensemble.tempered import Tempered
from prism.run.context import RunContext
from prism.runtime.ensembles import sample_rows
from prism.validation.metrics import metric_named
from prism.validation.sizing import size_search
from prism.validation.splitters import Evidence, choose_splitter
from prism.validation.task import Task
from profilers.errors import InputError
from profilers.model import Profile, Target

MOST_SERIES_FITTED_ALONE = 1000


def make_tasks(run: RunContext, data: Dataset, seconds: float, cores: int) -> list[Task]:
    """`seconds` and `cores` are what the search is sized for."""
    targets = data.profile.targets
    return [make_task(run, data, target, seconds / len(targets), cores) for target in targets]


def make_task(run: RunContext, data: Dataset, target: Target, seconds: float, cores: int) -> Task:
    profile, classes = data.profile, len(target.classes)
    X, y, weight = data.training(target)
    if not len(y):
        raise InputError(f"No training row has both a value of {target.name!r} and a weight above zero.")
    sizing = size_search(len(y), X.shape[1], classes, seconds, cores)
    ctx = block_context(run, data, target, sizing.effort)
    total, keep = len(y), sample_rows(X, y, sizing.rows, ctx)
    if len(keep) < total:
        X, y, weight = X.iloc[keep].reset_index(drop=True), y[keep], None if weight is None else weight[keep]
        run.note(f"The search for {target.name!r} used a sample of {len(y):,} of the {total:,} rows.")
    evidence = Evidence(
        X, y, classes, ctx["seed"], profile, data.timeline, lambda name: data.column(name, target).iloc[keep]
    )
    splitter = choose_splitter(evidence)
    return Task(
        target=target,
        metric=metric_named(run.settings.metric or target.metric),
        splitter=splitter,
        split=splitter.split(sizing.folds),
        ensembler=Tempered() if profile.series else Greedy(),
        X=X,
        y=y,
        weight=weight,
        total_rows=total,
        ctx=ctx,
        shape=shape_of(profile),
        fit_seconds=sizing.fit_seconds,
    )


def shape_of(profile: Profile) -> str:
    """Which baseline suits the task. Trees cannot extrapolate, so a table's is none for a forecast."""
    if not profile.series:
        return "table"
    if profile.series["known"]:
        return "known-future"
    return "series" if profile.series["count"] <= MOST_SERIES_FITTED_ALONE else "many-series"


def block_context(run: RunContext, data: Dataset, target: Target, effort: float) -> dict[str, Any]:
    """The part of `ctx` that is the same for every block; see docs/blocks.md."""
    profile, timeline = data.profile, data.timeline
    return {
        "task": target.task,
        "metric": target.metric,
        "target": target.name,
        "n_classes": len(target.classes),
        "text": [column.name for column in profile.features if column.kind == "text"],
        "challenges": {c.tag: list(c.columns) for c in profile.challenges_for(target.name)},
        "group": profile.group,
        "time": timeline.time if timeline else None,
        "entities": timeline.entities if timeline else [],
        "series": profile.series,
        "seed": run.settings.seed,
        "effort": effort,
    }
