"""Add the target interpolated along one numeric column, such as the year, among the rows of one entity."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import target_columns
from skill_helpers.splits import inner_folds

# Interpolation must leave this share of the error of the group's mean, and of the column alone.
WORTH_ADDING = 0.6


def between(known: np.ndarray, Y: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A place's whole part is its group, and its fraction is its position. Returns the line between the
    group's nearest rows on either side, or the one neighbour that there is; else NaN."""
    valid = np.isfinite(known)
    places, which = np.unique(known[valid], return_inverse=True)
    found = np.full((len(wanted), Y.shape[1]), np.nan)
    if not len(places):
        return found
    means = np.column_stack([np.bincount(which, y) for y in Y[valid].T]) / np.bincount(which)[:, None]
    start, end = (np.searchsorted(places, np.floor(wanted) + step) for step in (0, 1))
    seen = end > start
    inside = np.clip(wanted[seen], places[start[seen]], places[end[seen] - 1])
    found[seen] = np.column_stack([np.interp(inside, places, mean) for mean in means.T])
    return found


def out_of_fold(places: np.ndarray, Y: np.ndarray, folds: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    found = np.full(Y.shape, np.nan)
    for kept, held in folds:
        found[held] = between(places[kept], Y[kept], places[held])
    return found


def group_names(X: pd.DataFrame, keys: tuple[str, ...]) -> np.ndarray:
    return pd.util.hash_pandas_object(X[list(keys)], index=False).to_numpy()


def fraction(values: pd.Series, low: float, high: float) -> np.ndarray:
    return (np.clip((values.to_numpy(float) - low) / (high - low or 1), -0.9, 1.9) + 1) / 3


class WithinGroup:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.Y = target_columns(y, self.ctx)[:, :4]
        self.keys, self.axis = self.choose(X)
        if self.axis is None:
            return X
        self.groups = pd.Index(np.unique(group_names(X, self.keys)))
        self.ends = X[self.axis].min(), X[self.axis].max()
        self.known = self.places(X)
        return self.joined(X, out_of_fold(self.known, self.Y, inner_folds(self.ctx, X, 20)))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X if self.axis is None else self.joined(X, between(self.known, self.Y, self.places(X)))

    def places(self, X: pd.DataFrame) -> np.ndarray:
        return self.groups.get_indexer(group_names(X, self.keys)) + fraction(X[self.axis], *self.ends)

    def joined(self, X: pd.DataFrame, found: np.ndarray) -> pd.DataFrame:
        stem = "__".join([self.axis, "within", *self.keys])
        return X.assign(**{f"{stem}__target_{k}": values for k, values in enumerate(found.T)})

    def choose(self, X: pd.DataFrame) -> tuple[tuple[str, ...], str | None]:
        rows = np.random.default_rng(self.ctx["seed"]).permutation(len(X))[:20_000]
        X, Y = X.iloc[rows], pd.DataFrame(self.Y[rows]).rank(pct=True).to_numpy()
        Y, folds = Y - Y.mean(axis=0), inner_folds(self.ctx, X, 4)[: 4 if len(X) < 3000 else 1]
        sizes = X[self.ctx["categorical"]].nunique().astype(int)
        names = list(sizes[(sizes > 1) & (sizes <= len(X) / 3)].nlargest(4).index)
        # An axis repeats across entities, as years, ages and rounds do.
        sizes = X[self.ctx["numeric"]].nunique().astype(int)
        axes = list(sizes[(sizes > 3) & (sizes <= len(X) / 3)].nsmallest(8).index)
        if not (names and axes and folds):
            return (), None
        scored = np.any([held for _, held in folds], axis=0)

        def error(places: np.ndarray) -> float:
            return float(((np.nan_to_num(out_of_fold(places, Y, folds)) - Y)[scored] ** 2).sum())

        along = {axis: fraction(X[axis], X[axis].min(), X[axis].max()) for axis in axes}
        keys = [*combinations(names, 1), *combinations(names, 2)]
        codes = {key: pd.factorize(group_names(X, key))[0] + 0.0 for key in keys}
        alone = min(map(error, [*along.values(), *codes.values()]))
        errors = {(key, axis): error(codes[key] + along[axis]) for key in keys for axis in axes}
        best = min(errors, key=errors.get)
        return best if errors[best] < WORTH_ADDING * alone else ((), None)


def build(ctx: dict[str, Any]) -> WithinGroup:
    return WithinGroup(ctx)
