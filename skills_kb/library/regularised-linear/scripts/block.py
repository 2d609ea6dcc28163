"""Ridge or logistic regression, with the penalty tuned inside the training rows."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    OneHotEncoder,
    StandardScaler,
)


class TunedLogistic(BaseEstimator):
    """Logistic regression that weakens its penalty for as long as held-out rows gain."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "TunedLogistic":
        parts = np.arange(len(y)) % 4
        parts[np.unique(y, return_index=True)[1]] = -1  # Every class stays in every inner fit.
        splits = [parts == part for part in range(4 if len(y) < 1000 else 1) if (parts == part).any()]
        models = [LogisticRegression(max_iter=100, warm_start=True) for _ in splits]
        best, lowest = 1.0, np.inf
        for strength in (0.01, 0.1, 1.0, 10.0, 300.0) if len(y) >= 30 and splits else ():
            loss = 0.0
            for model, held in zip(models, splits, strict=True):
                proba = model.set_params(C=strength).fit(X[~held], y[~held]).predict_proba(X[held])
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
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True), StandardScaler()
    )
    categories = OneHotEncoder(
        handle_unknown="ignore",
        min_frequency=2,
        max_categories=max(10, min(600, 20_000_000 // ctx["rows"]) // max(len(ctx["categorical"]), 1)),
    )
    encode = ColumnTransformer(
        [("numbers", numbers, ctx["numeric"]), ("categories", categories, ctx["categorical"])],
        sparse_threshold=0,
    )
    return make_pipeline(encode, TunedLogistic() if ctx["n_classes"] else RidgeCV(np.logspace(-4, 4, 17)))
