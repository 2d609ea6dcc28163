"""Make one task of each target: its metric, splitter and ensembler are chosen here, once."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from prism.data.dataset import Dataset
from prism.data.related.model import needed
from prism.data.sources import Typed, labelled_rows, with_labels
from prism.ensemble.greedy import Greedy
from prism.ensemble.sparing import Sparing
from prism.ensemble.tempered import Tempered
from prism.run.context import RunContext
from prism.run.settings import Settings
from prism.runtime.ensembles import sample_rows
from prism.runtime.steps import Training, take
from prism.validation.metrics import absolute_error
from prism.validation.scales import scaled_weights, series_codes, series_scales
from prism.validation.scorers import chosen_metric, positive_class
from prism.validation.sizing import cell_speed, size_search
from prism.validation.splitters import Evidence, choose_splitter
from prism.validation.task import Task
from profilers.errors import InputError
from profilers.model import Profile, Target
from profilers.names import counted, require_columns

if TYPE_CHECKING:
    from profilers.series.timeline import Timeline

MOST_SERIES_FITTED_ALONE = 1000


def make_tasks(
    run: RunContext, data: Dataset, seconds: float, cores: int, *, backtest: bool = False, dense: bool = False
) -> list[Task]:
    """`seconds` and `cores` are what the search is sized for. Runs of earlier releases keep their folds: with
    `backtest`, any table that has a timeline is split as a forecast is, and with `dense`, every cell of a
    table is taken to be slow."""
    targets, timeline = data.profile.targets, data.timeline if data.profile.series or backtest else None
    return [
        make_task(run, data, timeline, target, seconds / len(targets), cores, dense) for target in targets
    ]


def make_task(
    run: RunContext,
    data: Dataset,
    timeline: Timeline | None,
    target: Target,
    seconds: float,
    cores: int,
    dense: bool,
) -> Task:
    rows, classes = data.training(target), len(target.classes)
    if not (total := len(rows.y)):
        raise InputError(f"No training row has both a value of {target.name!r} and a weight above zero.")
    check_requests(run.settings, target)
    metric = chosen_metric(run.settings.metric, target, rows.y, run.settings.quantiles)
    speed = None if dense or timeline else cell_speed(rows.X, classes)
    sizing = size_search(total, rows.X.shape[1], classes, seconds, cores, speed)
    ctx, table = block_context(run, data, target, sizing.effort), data.with_identifiers(target)
    ctx["metric"] = metric.family
    if run.settings.monotone:
        ctx["monotone"] = constraints(run, data, target, rows.y)
    if len(keep := sample_rows(rows.X, rows.y, sizing.rows, ctx)) < total:
        table, rows = table.iloc[keep].reset_index(drop=True), take(rows, keep)
        run.note(f"The search for {target.name!r} used a sample of {len(keep):,} of the {total:,} rows.")
    if data.valid:
        table, rows = with_validation_rows(run, data, data.valid, target, table, rows)
    given = len(rows.y) - len(keep)
    splitter = choose_splitter(Evidence(table, rows.y, classes, ctx["seed"], data.structure, timeline, given))
    split = splitter.split(sizing.folds)
    task = Task(
        target=target,
        metric=metric,
        splitter=splitter,
        split=split,
        ensembler=Sparing(Tempered() if data.profile.series else Greedy(), run.settings.max_models),
        X=rows.X,
        y=rows.y,
        weight=rows.weight,
        total_rows=total,
        ctx=ctx,
        shape=shape_of(data.profile),
        fit_seconds=sizing.fit_seconds,
        units=rows.units,
        identifiers=table.drop(columns=rows.X.columns),
        given_rows=given,
        reason=split.reason or data.structure.reason,
        origins=labelled_positions(data, target)[keep],
        related=needed(data.schema.links, data.related.training) if data.related else None,
    )
    return with_series(task) if data.profile.series else task


def with_series(task: Task) -> Task:
    series, metric = series_codes(task.X, task.ctx["entities"]), task.metric
    scales = series_scales(series, task.y, task.ctx)
    emphasis = scaled_weights(series, scales, task.positions) if metric.scaled and task.folds else None
    if metric.name == "pinball":  # One distance to a quantile cannot suit all series, so the median steers.
        metric = replace(metric, loss=absolute_error)
    return replace(task, metric=metric, series=series, scales=scales, emphasis=emphasis)


def labelled_positions(data: Dataset, target: Target) -> np.ndarray:
    numbers = pd.DataFrame({"row": np.arange(len(data.table))})
    return (
        labelled_rows(data.table, numbers, replace(data.schema, split=None), target.spec())
        .X["row"]
        .to_numpy()
    )


def check_requests(settings: Settings, target: Target) -> None:
    """Refuse the options that do not suit this target."""
    name, classes = target.name, len(target.classes)
    if settings.quantiles and classes:
        raise InputError(
            f"--quantiles is for numbers, and {name!r} has classes. If it should not, add --task regression."
        )
    if settings.metric == "mase" and target.task != "forecasting":
        raise InputError("--metric mase is for a forecast. Name its time with --time, or use mae or wape.")
    if settings.decisions and classes != 2:
        has = counted(classes, "class") if classes else "numbers"
        raise InputError(f"{settings.decisions[0]} is for a target with two classes, and {name!r} has {has}.")
    if settings.monotone and (classes > 2 or target.task == "forecasting"):
        what = f"has {classes} classes" if classes else "is a forecast"
        raise InputError(f"--monotone is for a regression or for two classes, and {name!r} {what}.")


def constraints(run: RunContext, data: Dataset, target: Target, y: np.ndarray) -> dict[str, int]:
    """For each constrained column, 1 if the value or the later class's probability rises with it, or -1."""
    wanted, flip = run.settings.monotone, 1
    require_columns(wanted, [column.name for column in data.profile.columns])
    for name in wanted:
        if name not in data.X or data.X[name].dtype.kind not in "fM":
            what = "holds labels" if name in data.X else "is not learned from"
            raise InputError(f"--monotone needs a column of numbers or dates, and {name!r} {what}.")
        if any(link.get("now") == name for link in data.schema.links):
            raise InputError(f"--monotone cannot bind {name!r}, since it decides which related rows count.")
    if len(target.classes) == 2:
        positive = positive_class(target.classes, y)
        flip = 1 if positive else -1
        run.note(f"--monotone binds the probability of the class {target.classes[positive]!r}.")
    return {name: flip if direction == "up" else -flip for name, direction in wanted.items()}


def with_validation_rows(
    run: RunContext, data: Dataset, valid: Typed, target: Target, table: pd.DataFrame, rows: Training
) -> tuple[pd.DataFrame, Training]:
    """The searched rows, with their identifiers and without, followed by the user's validation rows."""
    columns = with_labels(valid.X, valid.table, table.columns)
    X, y, weight, _ = labelled_rows(valid.table, columns, replace(data.schema, split=None), target.spec())
    if not len(y):
        raise InputError(
            f"No validation row has a value of {target.name!r} like those in the training table."
        )
    if lost := len(valid.X) - len(y):
        run.warn(
            f"Left out {counted(lost, 'validation row')} whose {target.name!r} is blank or not in training."
        )
    table = pd.concat([table, X], ignore_index=True)
    weight = None if rows.weight is None else np.r_[rows.weight, weight]
    units = None if rows.units is None else np.pad(rows.units, (0, len(y)))
    return table, Training(table[rows.X.columns], np.r_[rows.y, y], weight, units)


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
        "clock": data.structure.terms,
        "series": profile.series,
        "seed": run.settings.seed,
        "effort": effort,
        **({"link_keys": data.schema.related["keys"]} if data.schema.related else {}),
    }
