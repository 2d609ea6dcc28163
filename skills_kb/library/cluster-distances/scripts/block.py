"""Add a radial-basis closeness to each k-means centre."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.encoders import standardiser
from skill_helpers.screening import some_rows, strongest, target_columns
from sklearn.cluster import KMeans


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
