"""Add what is left of each strong column after a ridge fit on the other numeric columns."""

from typing import Any

import numpy as np
import pandas as pd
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


class FeatureResiduals:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.names, self.weights = list(strongest(X, target_columns(y, self.ctx), self.ctx, 30).index), {}
        if len(self.names) > 1:
            self.scaler = standardiser().fit(X[self.names])
            Z = self.scaler.transform(X[self.names])
            # A row of the inverse covariance is the regression of that column on all the others.
            inverse = np.linalg.inv(Z.T @ Z / len(Z) + 1e-3 * np.eye(Z.shape[1]))
            predictable = [k for k in range(len(inverse)) if inverse[k, k] > 1.5][:8]
            self.weights = {self.names[k]: inverse[k] / inverse[k, k] for k in predictable}
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if not self.weights:
            return X
        Z = self.scaler.transform(X[self.names])
        return X.assign(**{f"{name}__unexplained": Z @ weights for name, weights in self.weights.items()})


def build(ctx: dict[str, Any]) -> FeatureResiduals:
    return FeatureResiduals(ctx)
