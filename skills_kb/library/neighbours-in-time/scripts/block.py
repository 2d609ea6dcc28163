"""Add out-of-fold target means of the rows nearest in time, overall and within one category."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import some_rows, target_columns
from skill_helpers.splits import inner_folds


class Timeline:
    """Known targets in order of category, then time."""

    def __init__(self, X: pd.DataFrame, Y: np.ndarray, date: str, key: str | None) -> None:
        self.date, self.key, self.first = date, key, X[date].min()
        self.span = max(X[date].max() - self.first, pd.Timedelta(seconds=1))
        self.levels = pd.Index(X[key].dropna().unique()) if key else None
        place = self.place(X)
        order = np.argsort(place, kind="stable")[: np.isfinite(place).sum()]
        self.places, self.Y = place[order], Y[order]
        self.sums = np.vstack([np.zeros(Y.shape[1]), self.Y.cumsum(axis=0)])

    def place(self, X: pd.DataFrame) -> np.ndarray:
        """One number: the whole part is the category and the fraction is the time."""
        fraction = np.clip(((X[self.date] - self.first) / self.span).to_numpy(dtype=float), -0.9, 1.9)
        return (self.levels.get_indexer(X[self.key]) if self.key else 0) + (fraction + 1) / 3

    def look_up(self, X: pd.DataFrame) -> np.ndarray:
        place = self.place(X)
        start, end = (np.searchsorted(self.places, np.floor(place) + step) for step in (0, 1))
        left, right = (np.searchsorted(self.places, place, side) for side in ("left", "right"))
        means = []
        for reach in (1, 4, 16):
            low, high = np.maximum(left - reach, start), np.minimum(right + reach, end)
            means.append(
                (self.sums[high] - self.sums[low]) / np.where(high > low, high - low, np.nan)[:, None]
            )
        line = means[0].copy()
        between = (left == right) & (left > start) & (right < end)
        after = right[between]
        share = (place[between] - self.places[after - 1]) / (self.places[after] - self.places[after - 1])
        line[between] = self.Y[after - 1] + share[:, None] * (self.Y[after] - self.Y[after - 1])
        same_time = left < right
        line[same_time] = (self.sums[right] - self.sums[left])[same_time] / (right - left)[same_time, None]
        return np.stack([line, *means], axis=1)


def out_of_fold(
    X: pd.DataFrame, Y: np.ndarray, folds: list[tuple[np.ndarray, np.ndarray]], date: str, key: str | None
) -> np.ndarray:
    X, found = X[[date, key] if key else [date]], np.full((len(X), 4, Y.shape[1]), np.nan)
    for kept, held in folds:
        if X[date][kept].notna().any():
            found[held] = Timeline(X[kept], Y[kept], date, key).look_up(X[held])
    return found


class NeighboursInTime:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        Y, folds = target_columns(y, self.ctx)[:, :4], inner_folds(self.ctx, X, 10)
        rows = some_rows(X, self.ctx, 20_000)
        chosen = self.choose(X.iloc[rows], Y[rows])
        self.timelines = [Timeline(X, Y, date, key) for date, key in chosen]
        return self.joined(X, [out_of_fold(X, Y, folds, date, key) for date, key in chosen])

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.joined(X, [timeline.look_up(X) for timeline in self.timelines])

    def choose(self, X: pd.DataFrame, Y: np.ndarray) -> list[tuple[str, str | None]]:
        dates = [name for name in self.ctx["dates"] if X[name].nunique() > 2][:3]
        keys = [name for name in self.ctx["categorical"] if 2 <= X[name].nunique() <= len(X) / 3][:8]
        folds, centred = inner_folds(self.ctx, X, 3), Y - Y.mean(axis=0)

        def error(date: str, key: str | None) -> float:
            found = np.nan_to_num(out_of_fold(X, centred, folds, date, key))
            return ((found - centred[:, None]) ** 2).sum(axis=(0, 2)).min()

        if not dates:
            return []
        date = min(dates, key=lambda name: error(name, None))
        key = min([None, *keys], key=lambda name: error(date, name))
        return [(date, None), (date, key)] if key else [(date, None)]

    def joined(self, X: pd.DataFrame, results: list[np.ndarray]) -> pd.DataFrame:
        for timeline, found in zip(self.timelines, results, strict=True):
            stem = f"{timeline.date}__by__{timeline.key}" if timeline.key else timeline.date
            for k, window in enumerate(("interpolated", "around_1", "around_4", "around_16")):
                X = X.assign(**{f"{stem}__{window}_{j}": values for j, values in enumerate(found[:, k].T)})
        return X


def build(ctx: dict[str, Any]) -> NeighboursInTime:
    return NeighboursInTime(ctx)
