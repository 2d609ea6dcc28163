"""Nearest neighbours, in a space where important columns count for more."""

from typing import Any

import numpy as np
from skill_helpers.encoders import scaled_encoder
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline


class ImportanceScaler(BaseEstimator):
    def __init__(self, forest: Any) -> None:
        self.forest = forest

    def fit(self, X: np.ndarray, y: np.ndarray) -> "ImportanceScaler":
        step = 1 + len(y) // 5000
        self.scales_ = np.sqrt(self.forest.fit(X[::step], y[::step]).feature_importances_.clip(1e-9))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X * self.scales_


def build(ctx: dict[str, Any]) -> Any:
    if not ctx["numeric"] + ctx["categorical"]:
        return DummyClassifier() if ctx["n_classes"] else DummyRegressor()
    encode = scaled_encoder(ctx, max_categories=30)
    forest = ExtraTreesClassifier if ctx["n_classes"] else ExtraTreesRegressor
    scaler = ImportanceScaler(forest(20, min_samples_leaf=3, max_features=0.5, random_state=ctx["seed"]))
    kind = KNeighborsClassifier if ctx["n_classes"] else KNeighborsRegressor
    neighbours = min(ctx["params"].get("neighbours", 8), max(1, ctx["rows"] // 3))
    return make_pipeline(encode, scaler, kind(neighbours, weights="distance"))
