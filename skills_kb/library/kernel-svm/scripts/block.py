"""An RBF support vector machine."""

from typing import Any

import numpy as np
from scipy.special import softmax
from skill_helpers.encoders import scaled_encoder
from skill_helpers.splits import holdout
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR


class CalibratedSVC(BaseEstimator):
    """Margins become probabilities by a softmax whose sharpness is chosen on held-out rows."""

    def __init__(self, ctx: dict[str, Any], params: dict[str, Any]) -> None:
        self.ctx = ctx
        self.params = params

    def margins(self, X: np.ndarray) -> np.ndarray:
        margins = self.model_.decision_function(X)
        return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "CalibratedSVC":
        kept, held = holdout(self.ctx, np.arange(len(y)), (len(y) + 2) // 3, y)
        self.sharpness_ = 1.0
        if held.sum() >= 10:
            self.model_ = SVC(**self.params).fit(X[kept], y[kept])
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
    encode = scaled_encoder(ctx, max_categories=30)
    params = {"C": 3.0, "max_iter": 200_000, **ctx["params"]}
    if ctx["n_classes"]:
        return make_pipeline(encode, CalibratedSVC(ctx, params))
    return make_pipeline(
        encode, TransformedTargetRegressor(SVR(epsilon=0.05, **params), transformer=StandardScaler())
    )
