"""Add the percentile of the strongest numbers within their category."""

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


def largest_categories(X: pd.DataFrame, ctx: dict[str, Any], limit: int) -> list[str]:
    """The categorical columns with the most levels, leaving out those whose values hardly repeat."""
    sizes = X[ctx["categorical"]].nunique().astype(int)
    return list(sizes[sizes.between(3, len(X) / 2)].nlargest(limit).index)


class RankWithinGroup:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        keys = [key for key in largest_categories(X, self.ctx, 2) if X[key].nunique() <= 2000]
        names = list(strongest(X, target_columns(y, self.ctx), self.ctx, 3).index) if keys else []
        self.peers = {
            (key, name): {level: np.sort(values.dropna()) for level, values in X[name].groupby(X[key])}
            for key in keys
            for name in names
        }
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for (key, name), peers in self.peers.items():
            values, ranks = X[name].to_numpy(), np.full(len(X), np.nan)
            for level, rows in X.groupby(key).indices.items():
                if len(known := peers.get(level, [])) > 2:
                    below = sum(np.searchsorted(known, values[rows], side) for side in ("left", "right"))
                    ranks[rows] = below / (2 * len(known))
            X[f"{name}__rank_in__{key}"] = np.where(np.isnan(values), np.nan, ranks)
        return X


def build(ctx: dict[str, Any]) -> RankWithinGroup:
    return RankWithinGroup(ctx)
