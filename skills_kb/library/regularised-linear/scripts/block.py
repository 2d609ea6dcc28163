"""Ridge or logistic regression, with the penalty tuned inside the training rows."""

from typing import Any

import numpy as np
from skill_helpers.encoders import scaled_encoder
from skill_helpers.splits import inner_folds
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline


class TunedLogistic(BaseEstimator):
    """Logistic regression that weakens its penalty for as long as held-out rows gain."""

    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "TunedLogistic":
        splits = inner_folds(self.ctx, np.arange(len(y)), 4, y)[: 4 if len(y) < 1000 else 1]
        models = [LogisticRegression(max_iter=100, warm_start=True) for _ in splits]
        best, lowest = 1.0, np.inf
        for strength in (0.01, 0.1, 1.0, 10.0, 300.0) if len(y) >= 30 and splits else ():
            loss = 0.0
            for model, (kept, held) in zip(models, splits, strict=True):
                proba = model.set_params(C=strength).fit(X[kept], y[kept]).predict_proba(X[held])
                loss -= np.log(proba[np.arange(len(proba)), y[held]] + 1e-4).sum()
            if loss >= lowest:
                break
            best, lowest = strength, loss
        self.model_ = LogisticRegression(C=best, max_iter=300).fit(X, y, sample_weight=sample_weight)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(X)


def build(ctx: dict[str, Any]) -> Any:
    if not ctx["numeric"] + ctx["categorical"]:
        return DummyClassifier() if ctx["n_classes"] else DummyRegressor()
    encode = scaled_encoder(
        ctx,
        min_frequency=2,
        max_categories=max(10, min(600, 20_000_000 // ctx["rows"]) // max(len(ctx["categorical"]), 1)),
    )
    return make_pipeline(encode, TunedLogistic(ctx) if ctx["n_classes"] else RidgeCV(np.logspace(-4, 4, 17)))
