"""What the report draws of a forecast: a few series, each with its history, backtest and intervals."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from prism.ensemble.intervals import LEVELS
from prism.runtime.series import series_rows
from prism.validation.task import Task

MOST_SERIES = 4
MOST_POINTS = 400


def plot_data(
    task: Task, backtested: np.ndarray | None, X_new: pd.DataFrame | None, forecast: pd.DataFrame | None
) -> dict[str, Any]:
    """`forecast` has the columns `value`, `lower_80` and so on, for the rows of `X_new`."""
    time, entities, counter = task.ctx["time"], task.ctx["entities"], task.ctx["series"]["counter"]
    parts = {"history": (task.X, pd.DataFrame({"value": task.y}))}
    if backtested is not None:
        latest = task.folds[0].valid
        parts["backtest"] = task.X.iloc[latest], pd.DataFrame({"value": backtested[: len(latest)]})
    if X_new is not None and forecast is not None:
        parts["forecast"] = X_new, forecast
    rows = {part: series_rows(X, entities) for part, (X, _) in parts.items()}
    wanted, past = rows.get("forecast", {}), rows["history"]
    # The largest series make most of the error.
    ranked = sorted(past, key=lambda key: (key not in wanted, -np.abs(task.y[past[key]]).sum()))
    shown = []
    for key in ranked[:MOST_SERIES]:
        labels = key if isinstance(key, tuple) else (key,)
        lines = {
            part: line(X[time].iloc[rows[part][key]], values.iloc[rows[part][key]], counter)
            for part, (X, values) in parts.items()
            if key in rows[part]
        }
        shown.append({"name": ", ".join(map(" ".join, zip(entities, labels, strict=True))), **lines})
    return {"time": time, "counter": counter, "count": len(past), "levels": list(LEVELS), "series": shown}


def line(times: pd.Series, values: pd.DataFrame, counter: bool) -> dict[str, list[Any]]:
    """One point a timestamp, thinned so that the last stays."""
    points = values.groupby(times.to_numpy()).mean()
    points = points.iloc[:: -max(-(-len(points) // MOST_POINTS), 1)].iloc[::-1]
    spelled = [time.timestamp() if counter else time.isoformat() for time in points.index]
    return {"time": spelled, **{name: column.tolist() for name, column in points.items()}}


def last_value_score(task: Task) -> float | None:
    """How the backtests go for repeating each series' last value, which a forecast must beat."""
    repeated = []
    for train, valid in task.folds:
        past = series_rows(task.X.iloc[train], task.ctx["entities"])
        values = np.full(len(valid), task.trivial(train))
        for key, rows in series_rows(task.X.iloc[valid], task.ctx["entities"]).items():
            if key in past:
                values[rows] = task.y[train[past[key][-1]]]
        repeated.append(values)
    return task.score(np.concatenate(repeated)) if repeated else None
