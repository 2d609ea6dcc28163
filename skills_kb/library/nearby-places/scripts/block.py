"""Add out-of-fold target means of the nearest places, and the distance to them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree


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
            for held in inner_folds(X, self.ctx, 8):
                found[held] = look_around(points[~held], self.Y[~held], points[held])
            X = X.join(pd.DataFrame(found).add_prefix(f"{pair[0]}__nearby_"))
        return X

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for pair, known in self.known.items():
            found = look_around(known, self.Y, on_globe(X, pair))
            X = X.join(pd.DataFrame(found).add_prefix(f"{pair[0]}__nearby_"))
        return X


def build(ctx: dict[str, Any]) -> NearbyPlaces:
    return NearbyPlaces(ctx)
