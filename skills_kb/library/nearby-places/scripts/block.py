"""Add out-of-fold target means of the nearest places, and the distance to them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from skill_helpers.columns import coordinate_pairs, on_globe
from skill_helpers.screening import target_columns
from skill_helpers.splits import inner_folds


def look_around(known: np.ndarray, Y: np.ndarray, points: np.ndarray) -> np.ndarray:
    found = np.full((len(points), 2 * Y.shape[1] + 1), np.nan)
    usable, asked = np.isfinite(known).all(axis=1), np.isfinite(points).all(axis=1)
    if usable.any() and asked.any():
        ranks = list(range(1, min(25, usable.sum()) + 1))
        km, index = KDTree(known[usable]).query(points[asked], ranks)
        means = [target[index[:, :k]].mean(axis=1) for k in (4, 25) for target in Y[usable].T]
        found[asked] = np.column_stack([np.log1p(km.mean(axis=1)), *means])
    return found


class NearbyPlaces:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.Y = target_columns(y, self.ctx)
        self.known = {pair: on_globe(X, pair) for pair in coordinate_pairs(self.ctx)}
        for pair, points in self.known.items():
            found = np.full((len(X), 2 * self.Y.shape[1] + 1), np.nan)
            for kept, held in inner_folds(self.ctx, X, 8):
                found[held] = look_around(points[kept], self.Y[kept], points[held])
            X = X.join(pd.DataFrame(found).add_prefix(f"{pair[0]}__nearby_"))
        return X

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for pair, known in self.known.items():
            found = look_around(known, self.Y, on_globe(X, pair))
            X = X.join(pd.DataFrame(found).add_prefix(f"{pair[0]}__nearby_"))
        return X


def build(ctx: dict[str, Any]) -> NearbyPlaces:
    return NearbyPlaces(ctx)
