"""Add the kilometres to cluster centres, and between the positions within a row."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans


def some_rows(X: pd.DataFrame, ctx: dict[str, Any], limit: int) -> np.ndarray:
    return np.sort(np.random.default_rng(ctx["seed"]).permutation(len(X))[:limit])


def coordinate_pairs(ctx: dict[str, Any]) -> list[tuple[str, str]]:
    """The (latitude, longitude) columns that the profiler found."""
    found = ctx["challenges"].get("coordinates", [])
    pairs = zip(found[::2], found[1::2], strict=False)
    return [pair for pair in pairs if set(pair) <= set(ctx["numeric"])][:3]


def on_globe(X: pd.DataFrame, pair: tuple[str, str]) -> np.ndarray:
    """Points in kilometres from the Earth's centre: straight lines are right at any latitude."""
    latitude, longitude = np.radians(X[list(pair)].to_numpy()).T
    flat = np.cos(latitude)
    return 6371 * np.column_stack([flat * np.cos(longitude), flat * np.sin(longitude), np.sin(latitude)])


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
