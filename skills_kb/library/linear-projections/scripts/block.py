"""Add out-of-fold ridge projections of the numeric columns onto the target."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler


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


def some_rows(X: pd.DataFrame, ctx: dict[str, Any], limit: int) -> np.ndarray:
    return np.sort(np.random.default_rng(ctx["seed"]).permutation(len(X))[:limit])


def standardiser() -> Pipeline:
    return make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())


class LinearProjections:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.names = self.ctx["numeric"][:500]
        if len(self.names) < 2:
            return X
        self.scaler = standardiser().fit(X[self.names])
        Z, Y, rows = self.scaled(X), target_columns(y, self.ctx), some_rows(X, self.ctx, 5000)
        penalty = RidgeCV(np.logspace(-1, 4, 6)).fit(Z[rows], Y[rows]).alpha_
        scores = np.zeros(Y.shape)
        for held in inner_folds(X, self.ctx, 5):
            scores[held] = Ridge(penalty).fit(Z[~held], Y[~held]).predict(Z[held]).reshape(held.sum(), -1)
        self.model = Ridge(penalty).fit(Z, Y)
        return X.join(pd.DataFrame(scores).add_prefix("linear__projection_"))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if len(self.names) < 2:
            return X
        return X.join(pd.DataFrame(self.model.predict(self.scaled(X))).add_prefix("linear__projection_"))

    def scaled(self, X: pd.DataFrame) -> np.ndarray:
        return np.clip(self.scaler.transform(X[self.names]), -6, 6)


def build(ctx: dict[str, Any]) -> LinearProjections:
    return LinearProjections(ctx)
