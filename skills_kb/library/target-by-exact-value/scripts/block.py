"""Add the smoothed, out-of-fold target mean of each exact value of repeating numeric columns."""

from typing import Any

import numpy as np
import pandas as pd


def target_columns(y: np.ndarray, ctx: dict[str, Any]) -> np.ndarray:
    """The target itself, or an indicator for each of the commonest classes."""
    if not ctx["n_classes"]:
        return y[:, None]
    commonest = np.argsort(-np.bincount(y.astype(int)), kind="stable")
    return (y[:, None] == commonest[: 1 if ctx["n_classes"] == 2 else 8]).astype(float)


def inner_folds(X: pd.DataFrame, ctx: dict[str, Any], count: int) -> list[np.ndarray]:
    """Masks of held-out rows. A group stays together, as it does in validation."""
    unit = pd.factorize(X[ctx["group"]])[0] + 1 if ctx["group"] in X else np.arange(len(X))
    fold = np.random.default_rng(ctx["seed"]).permutation(unit.max() + 1)[unit] % count
    return [held for held in (fold == k for k in range(count)) if 0 < held.sum() < len(X)]


def value_means(column: pd.Series, y: np.ndarray) -> pd.Series:
    groups = pd.Series(y - y.mean(), index=column.index).groupby(column)
    return groups.sum() / (groups.size() + 3)


class TargetByValue:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        sizes = X[self.ctx["numeric"]].nunique().astype(int)
        Y, folds, self.tables = target_columns(y, self.ctx)[:, :4], inner_folds(X, self.ctx, 5), []
        for name in sizes[sizes.between(15, len(X) / 3)].nlargest(10).index:
            for k, target in enumerate(Y.T):
                encoded, label = np.zeros(len(X)), f"{name}__value_target_{k}"
                for held in folds:
                    encoded[held] = X[name][held].map(value_means(X[name][~held], target[~held])).fillna(0)
                X[label] = encoded
                self.tables.append((name, label, value_means(X[name], target)))
        return X

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(**{label: X[name].map(means).fillna(0) for name, label, means in self.tables})


def build(ctx: dict[str, Any]) -> TargetByValue:
    return TargetByValue(ctx)
