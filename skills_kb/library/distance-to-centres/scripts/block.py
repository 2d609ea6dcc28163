"""Add the kilometres to cluster centres, and between the positions within a row."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.columns import coordinate_pairs, on_globe
from skill_helpers.screening import some_rows
from sklearn.cluster import KMeans


class DistanceToCentres:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.centres = {}
        for pair in coordinate_pairs(self.ctx):
            points = on_globe(X.iloc[some_rows(X, self.ctx, 10_000)].dropna(subset=list(pair)), pair)
            if count := min(6, len(np.unique(points, axis=0))):
                clusters = KMeans(count, n_init=2, random_state=self.ctx["seed"]).fit(points)
                self.centres[pair] = [np.median(points, axis=0), *clusters.cluster_centers_]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        points = {pair: on_globe(X, pair) for pair in self.centres}
        for pair, centres in self.centres.items():
            for k, centre in enumerate(centres):
                X[f"{pair[0]}__km_to_centre_{k}"] = np.linalg.norm(points[pair] - centre, axis=1)
        for a, b in combinations(points, 2):
            X[f"{a[0]}__km_to__{b[0]}"] = np.linalg.norm(points[a] - points[b], axis=1)
        return X


def build(ctx: dict[str, Any]) -> DistanceToCentres:
    return DistanceToCentres(ctx)
