"""The cheap models that a skill's effect is measured with, or against. This code runs in the sandbox."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

REFERENCE_MODELS = ("linear", "trees", "trivial")


class ReferenceModel:
    """A scaled one-hot ridge or logistic model, a small LightGBM, or the mean. All leave text out."""

    def __init__(self, kind: str, ctx: dict[str, Any]) -> None:
        self.kind, self.ctx = kind, ctx
        self.classify = ctx["task"] == "classification"
        self.columns = ctx["numeric"] + ctx["categorical"]

    def estimator(self) -> Any:
        if self.kind == "linear":
            from sklearn.linear_model import LogisticRegression, Ridge

            return LogisticRegression(max_iter=200) if self.classify else Ridge()
        from lightgbm import LGBMClassifier, LGBMRegressor

        return (LGBMClassifier if self.classify else LGBMRegressor)(
            n_estimators=60, num_leaves=15, min_child_samples=10, n_jobs=1, verbose=-1
        )

    def design(self, X: pd.DataFrame) -> Any:
        if self.kind == "trees":
            return X[self.columns].set_axis([f"x{i}" for i in range(len(self.columns))], axis=1)
        numbers = (X[self.ctx["numeric"]].fillna(self.median) - self.mean) / self.spread
        levels = [pd.get_dummies(X[name]).to_numpy(float) for name in self.ctx["categorical"]]
        return np.hstack([numbers.fillna(0).to_numpy(float), *levels])

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> ReferenceModel:
        self.model = None
        if self.kind == "trivial" or not self.columns:
            self.usual = np.average(np.eye(y.max() + 1)[y] if self.classify else y, 0, sample_weight)
            keys = [X[name] for name in self.ctx["entities"] if name in X]
            self.by_series = pd.Series(y).groupby(keys[0].astype(object)).mean() if keys else None
            return self
        numbers = X[self.ctx["numeric"]]
        self.median, self.mean, self.spread = numbers.median(), numbers.mean(), numbers.std().replace(0, 1)
        self.model = self.estimator().fit(self.design(X), y, sample_weight=sample_weight)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        if self.model is not None:
            return self.model.predict(self.design(X))
        if self.by_series is None:
            return np.full(len(X), self.usual)
        return X[self.ctx["entities"][0]].astype(object).map(self.by_series).fillna(self.usual).to_numpy()

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        if self.model is None:
            return np.tile(self.usual, (len(X), 1))
        return self.model.predict_proba(self.design(X))
