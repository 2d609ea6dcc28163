"""Add group means of the strongest numeric columns, and each row's distance from them."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor


def target_columns(y: np.ndarray, ctx: dict[str, Any]) -> np.ndarray:
    """The target itself, or an indicator for each of the commonest classes."""
    if not ctx["n_classes"]:
        return y[:, None]
    commonest = np.argsort(-np.bincount(y.astype(int)), kind="stable")
    return (y[:, None] == commonest[: 1 if ctx["n_classes"] == 2 else 8]).astype(float)


def some_rows(X: pd.DataFrame, ctx: dict[str, Any], limit: int) -> np.ndarray:
    return np.sort(np.random.default_rng(ctx["seed"]).permutation(len(X))[:limit])


def strongest(X: pd.DataFrame, Y: np.ndarray, ctx: dict[str, Any], limit: int) -> pd.Series:
    """The importance, in a small forest, of the numeric columns that matter most."""
    rows = some_rows(X, ctx, 3000)
    ranks = X[ctx["numeric"]].iloc[rows].rank(pct=True).fillna(0.5)
    if ranks.empty:
        return pd.Series(dtype=float)
    forest = ExtraTreesRegressor(24, min_samples_leaf=3, max_features=0.5, random_state=ctx["seed"])
    importance = pd.Series(forest.fit(ranks, Y[rows].squeeze()).feature_importances_, ranks.columns)
    return importance[importance > 0].nlargest(limit)


class GroupAggregates:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        sizes = X[self.ctx["categorical"]].nunique().astype(int)
        keys = sizes[sizes.between(3, len(X) / 4)].nlargest(3).index
        names = list(strongest(X, target_columns(y, self.ctx), self.ctx, 4).index) if len(keys) else []
        self.means = {(key, name): X[name].groupby(X[key]).mean() for key in keys for name in names}
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        new = {}
        for (key, name), means in self.means.items():
            usual = X[key].map(means).astype(float)
            new[f"{name}__mean_by__{key}"] = usual
            new[f"{name}__above_mean_by__{key}"] = X[name] - usual
        return X.assign(**new)


def build(ctx: dict[str, Any]) -> GroupAggregates:
    return GroupAggregates(ctx)
