"""Add out-of-fold target means of the nearest rows in the strongest numeric columns."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from skill_helpers.encoders import standardiser
from skill_helpers.screening import strongest, target_columns
from skill_helpers.splits import inner_folds


class NeighbourTargets:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        Y, folds = target_columns(y, self.ctx), inner_folds(self.ctx, X, 10)
        self.importance = strongest(X, Y, self.ctx, 8) if folds else pd.Series(dtype=float)
        if self.importance.empty:
            return X
        self.scaler = standardiser().fit(X[self.importance.index])
        Z = self.points(X)
        self.tree, self.Y = KDTree(Z), Y
        parts = [
            self.look_up(KDTree(Z[kept]), Y[kept], Z[held]).set_axis(X.index[held]) for kept, held in folds
        ]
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
