"""Add out-of-fold target means of the nearest rows in the strongest numeric columns."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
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


def inner_folds(X: pd.DataFrame, ctx: dict[str, Any], count: int) -> list[np.ndarray]:
    """Masks of held-out rows. A group stays together, as it does in validation."""
    unit = pd.factorize(X[ctx["group"]])[0] + 1 if ctx["group"] in X else np.arange(len(X))
    fold = np.random.default_rng(ctx["seed"]).permutation(unit.max() + 1)[unit] % count
    return [held for held in (fold == k for k in range(count)) if 0 < held.sum() < len(X)]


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


class NeighbourTargets:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        Y, folds = target_columns(y, self.ctx), inner_folds(X, self.ctx, 10)
        self.importance = strongest(X, Y, self.ctx, 8) if folds else pd.Series(dtype=float)
        if self.importance.empty:
            return X
        self.scaler = standardiser().fit(X[self.importance.index])
        Z = self.points(X)
        self.tree, self.Y = KDTree(Z), Y
        parts = [self.look_up(KDTree(Z[~held]), Y[~held], Z[held]).set_axis(X.index[held]) for held in folds]
        return X.join(pd.concat(parts))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X if self.importance.empty else X.join(self.look_up(self.tree, self.Y, self.points(X)))

    def points(self, X: pd.DataFrame) -> np.ndarray:
        return np.clip(self.scaler.transform(X[self.importance.index]), -5, 5) * np.sqrt(
            self.importance.to_numpy()
        )

    def look_up(self, tree: KDTree, Y: np.ndarray, Z: np.ndarray) -> pd.DataFrame:
        ranks = list(range(1, min(20, len(Y)) + 1))
        distance, index = tree.query(Z, ranks, eps=0.5, workers=self.ctx["threads"])
        new = {
            f"nearest_{k}__target_{j}": t[index[:, :k]].mean(axis=1)
            for k in (1, 5, 20)
            for j, t in enumerate(Y.T)
        }
        return pd.DataFrame({**new, "nearest__distance": distance[:, 0]})


def build(ctx: dict[str, Any]) -> NeighbourTargets:
    return NeighbourTargets(ctx)
