"""Interpolate between neighbouring rows of each small class."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors


class SyntheticRows:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_resample(
        self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        rng, numeric = np.random.default_rng(self.ctx["seed"]), self.ctx["numeric"]
        if not numeric:
            return X, y, weight
        values, sizes = X[numeric].to_numpy(), np.bincount(y)
        ranks = X[numeric].rank(pct=True).fillna(0.5).to_numpy()
        parents, partners = [], []
        for label in np.flatnonzero((sizes >= 2) & (sizes < sizes.max() // 2)):
            rows = np.flatnonzero(y == label)
            search = NearestNeighbors(n_neighbors=min(5, len(rows) - 1)).fit(ranks[rows])
            near = search.kneighbors(return_distance=False)
            drawn = rng.integers(0, len(rows), min(sizes.max() // 2 - len(rows), 5 * len(rows)))
            parents += list(rows[drawn])
            partners += list(rows[near[drawn, rng.integers(0, near.shape[1], len(drawn))]])
        if not parents:
            return X, y, weight
        step = rng.uniform(0, 1, (len(parents), 1)) * np.nan_to_num(values[partners] - values[parents])
        # Flags and codes keep the parent's value: a fraction would mark the row as synthetic.
        step[:, X[numeric].nunique().to_numpy() <= 10] = 0
        new = X.iloc[parents].copy()
        new[numeric] = values[parents] + step
        return pd.concat([X, new], ignore_index=True), np.r_[y, y[parents]], np.r_[weight, weight[parents]]


def build(ctx: dict[str, Any]) -> SyntheticRows:
    return SyntheticRows(ctx)
