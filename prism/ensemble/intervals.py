"""Prediction intervals from the errors that the delivered ensemble made in its backtests."""

from __future__ import annotations

import numpy as np
import pandas as pd

from prism.runtime.series import in_days, series_rows
from prism.validation.task import Task

LEVELS = (80, 95)
LEAST_ERRORS = 5


def intervals(
    task: Task, backtested: np.ndarray | None, X_new: pd.DataFrame, forecast: np.ndarray
) -> pd.DataFrame:
    """The forecast as `value`, then its bounds at each of `LEVELS` if the backtests hold enough errors.

    Errors are put on one scale by how much their series moved before the origin and by how far ahead they
    were. The bounds are quantiles of their size, as in split conformal prediction.
    """
    columns = {"value": forecast}
    if backtested is None or len(backtested) < LEAST_ERRORS:
        return pd.DataFrame(columns)
    parts = [scale_and_distance(task, fold.train, task.X.iloc[fold.valid]) for fold in task.folds]
    scale, distance = np.concatenate(parts, axis=1)
    errors = np.abs(task.truth - backtested) / scale
    # Between noise, whose errors do not grow, and a mistaken trend, whose errors grow in proportion.
    growth = 0.0
    if np.ptp(distance):
        growth = np.clip(
            np.polyfit(np.log(distance), np.log(errors + 0.1 * errors.mean() + 1e-12), 1)[0], 0, 1
        )
    sizes = np.sort(errors / distance**growth)
    scale, distance = scale_and_distance(task, np.arange(len(task.y)), X_new)
    least = 0.0 if task.y.min() >= 0 else -np.inf
    for level in LEVELS:
        rank = min(int(np.ceil((len(sizes) + 1) * level / 100)), len(sizes))
        width = sizes[rank - 1] * scale * distance**growth
        columns[f"lower_{level}"] = np.minimum(np.maximum(forecast - width, least), forecast)
        columns[f"upper_{level}"] = forecast + width
    return pd.DataFrame(columns)


def scale_and_distance(task: Task, known: np.ndarray, wanted: pd.DataFrame) -> np.ndarray:
    """For each wanted row, the mean recent move of its series, and its steps from the series' last row."""
    ctx, past, y = task.ctx, task.X.iloc[known], task.y[known]
    past_days, days = in_days(past[ctx["time"]]), in_days(wanted[ctx["time"]])
    moves, ends = {}, {}
    history, asked = series_rows(past, ctx["entities"]), series_rows(wanted, ctx["entities"])
    for key in asked.keys() & history.keys():
        rows = history[key]
        recent = y[rows][-max(20, len(rows) // 5) :]
        moves[key], ends[key] = (
            np.abs(np.diff(recent)).mean() if len(recent) > 3 else np.nan,
            past_days[rows].max(),
        )
    measured = [move for move in moves.values() if move > 0]
    typical = float(np.median(measured)) if measured else 1.0
    scale, end = np.full(len(wanted), max(typical, y.std())), np.full(len(wanted), past_days.max())
    for key, rows in asked.items():
        if key in moves:
            scale[rows], end[rows] = np.nan_to_num(moves[key], nan=typical) + 0.02 * typical, ends[key]
    return np.array([scale, np.fmax((days - end) / ctx["series"]["step_days"], 1)])
