"""Decide whether a run is ordered in time and, if so, what its keys and folds are."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pandas as pd

from prism.run.settings import Settings
from prism.validation.metrics import family_of
from profilers.errors import InputError
from profilers.model import Profile
from profilers.names import require_columns
from profilers.profiler import profile
from profilers.series import Asked, NoTimeColumn, Timeline, profile_series
from profilers.targets import describe_target


def profile_table(
    table: pd.DataFrame, settings: Settings, options: dict[str, Any]
) -> tuple[Profile, Timeline | None]:
    """The timeline is None if time plays no part. `options` are those of `profilers.profile`."""
    task = timed_task(settings, table)
    if task != "forecasting" and not settings.time:
        return profile(table, settings.target, **options), None
    if settings.horizon and options["test"] is not None:
        raise InputError(
            "Give either --test or --horizon: the test file already says which times to forecast."
        )
    asked = Asked(settings.time, settings.entity, settings.horizon, settings.resample)
    try:
        timeline = profile_series(table, settings.target, asked, **{**options, "task": task})
    except InputError as error:
        # Nobody is there to correct the options, so go on without the part that cannot be done.
        if not settings.unattended or settings.horizon:
            raise
        if isinstance(error, NoTimeColumn):
            found, rest = profile(table, settings.target, **{**options, "task": "regression"}), None
            instead = "The rows were treated as unordered."
        elif settings.resample:
            found, rest = profile_table(table, replace(settings, resample=None, task=task), options)
            instead = "Nothing was resampled."
        else:
            raise
        return replace(found, warnings=(f"{error} {instead}", *found.warnings)), rest
    return timeline.profile, timeline


def timed_task(settings: Settings, table: pd.DataFrame) -> str | None:
    """The stated task; without one, forecasting where the options or `--time` with amounts imply it."""
    implied = [name for name in ("horizon", "entity", "resample") if getattr(settings, name)]
    if implied and settings.task not in (None, "forecasting"):
        raise InputError(f"--{implied[0]} is for forecasting, not for --task {settings.task}.")
    if settings.task or not (implied or settings.time):
        return settings.task
    require_columns(settings.target, table.columns)
    kinds = (
        describe_target(table[name], None, family_of(settings.metric))[0].task for name in settings.target
    )
    return "forecasting" if implied or all(kind == "regression" for kind in kinds) else None


def key_columns(timeline: Timeline | None, settings: Settings, test: pd.DataFrame | None) -> list[str]:
    """What a forecast without `--id` copies from the rows to predict. Where the user did not say which
    columns are keys, a column that might be one is kept."""
    if timeline is None:
        return [] if test is None else [name for name in test if name not in settings.target]
    keys = [timeline.time, *timeline.entities]
    if test is None:
        return keys
    if settings.entity:
        return [name for name in test if name in (*keys, timeline.profile.id_column)]
    features = (timeline.profile.series or {})["known"] if settings.time else ()
    return [name for name in test if name not in (*settings.target, *settings.drop, *features)]
