"""The pinned blocks of a recipe. They run after its filters and before its imputation."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from prism.runtime.stages import Features, Step, blamed_on, build_step, finite_array


class PinnedBlocks:
    def __init__(self, steps: list[Step], ctx: dict[str, Any]) -> None:
        self.features = Features(steps, ctx)
        self.step = next((step for step in steps if step.stage == "target"), None)
        self.ctx = ctx

    def fit_transform(
        self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray | None
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray | None]:
        self.ctx["n_classes"] = len(np.unique(y)) if self.ctx["task"] == "classification" else 0
        X, y, weight = self.features.fit_transform(X, y, weight)
        if self.step:
            with blamed_on(self.step.name):
                self.target = build_step(self.step, self.ctx, X)
                y = finite_array(self.target.fit_transform(X.copy(), y.copy()), y.shape)
        return X, y, weight

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.features.transform(X)

    def inverse_transform(self, X: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        if not self.step:
            return predictions
        with blamed_on(self.step.name):
            return finite_array(self.target.inverse_transform(X.copy(), predictions), predictions.shape)
