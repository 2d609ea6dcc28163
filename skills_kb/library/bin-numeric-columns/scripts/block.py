"""Add quantile bands of the strongest numeric columns, as categories."""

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


class BinNumbers:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        shares = np.linspace(0, 1, int(np.clip(len(X) // 30, 3, 12)) + 1)[1:-1]
        names = strongest(X, target_columns(y, self.ctx), self.ctx, 8).index
        self.edges = {name: X[name].quantile(shares).unique() for name in names if X[name].nunique() > 12}
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, edges in self.edges.items():
            X[f"{name}__band"] = (
                pd.Series(np.searchsorted(edges, X[name])).mask(X[name].isna(), -1).astype(object)
            )
        return X


def build(ctx: dict[str, Any]) -> BinNumbers:
    return BinNumbers(ctx)
