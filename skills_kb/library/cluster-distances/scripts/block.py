"""Add a radial-basis closeness to each k-means centre."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler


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


def standardiser() -> Pipeline:
    return make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())


class ClusterDistances:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.names = list(strongest(X, target_columns(y, self.ctx), self.ctx, 10).index)
        if self.names:
            sample = X[self.names].iloc[some_rows(X, self.ctx, 10_000)]
            self.scaler = standardiser().fit(sample)
            Z = np.clip(self.scaler.transform(sample), -5, 5)
            count = min(16, len(Z) // 20 + 1, len(np.unique(Z, axis=0)))
            self.clusters = KMeans(count, n_init=2, random_state=self.ctx["seed"]).fit(Z)
            self.width = 4 * self.clusters.inertia_ / len(Z) + 0.01
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if not self.names:
            return X
        distances = self.clusters.transform(np.clip(self.scaler.transform(X[self.names]), -5, 5))
        return X.join(pd.DataFrame(np.exp(-(distances**2) / self.width)).add_prefix("cluster__closeness_"))


def build(ctx: dict[str, Any]) -> ClusterDistances:
    return ClusterDistances(ctx)
