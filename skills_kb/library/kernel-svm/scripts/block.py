"""An RBF support vector machine."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    OneHotEncoder,
    StandardScaler,
)
from sklearn.svm import SVC, SVR


class CalibratedSVC(BaseEstimator):
    """Margins become probabilities by a softmax whose sharpness is chosen on held-out rows."""

    def __init__(self, params: dict[str, Any]) -> None:
        self.params = params

    def margins(self, X: np.ndarray) -> np.ndarray:
        margins = self.model_.decision_function(X)
        return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "CalibratedSVC":
        held = np.arange(len(y)) % 3 == 0
        held[np.unique(y, return_index=True)[1]] = False
        self.sharpness_ = 1.0
        if held.sum() >= 10:
            self.model_ = SVC(**self.params).fit(X[~held], y[~held])
            margins, grid = self.margins(X[held]), np.geomspace(0.1, 6, 20)
            truth = np.eye(margins.shape[1])[y[held]]
            self.sharpness_ = grid[
                np.argmin([((softmax(s * margins, axis=1) - truth) ** 2).sum() for s in grid])
            ]
        self.model_ = SVC(**self.params).fit(X, y, sample_weight=sample_weight)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness_ * self.margins(X), axis=1)


def build(ctx: dict[str, Any]) -> Any:
    if not ctx["numeric"] + ctx["categorical"]:
        return DummyClassifier() if ctx["n_classes"] else DummyRegressor()
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True), StandardScaler()
    )
    categories = OneHotEncoder(handle_unknown="ignore", max_categories=30)
    encode = ColumnTransformer(
        [("numbers", numbers, ctx["numeric"]), ("categories", categories, ctx["categorical"])],
        sparse_threshold=0,
    )
    params = {"C": 3.0, "max_iter": 200_000, **ctx["params"]}
    if ctx["n_classes"]:
        return make_pipeline(encode, CalibratedSVC(params))
    return make_pipeline(
        encode, TransformedTargetRegressor(SVR(epsilon=0.05, **params), transformer=StandardScaler())
    )
