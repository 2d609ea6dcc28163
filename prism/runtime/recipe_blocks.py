"""The pinned blocks of a recipe. They run after its filters and before its imputation."""

from typing import Any

import numpy as np
import pandas as pd

from prism.runtime.steps import Step, Training


class PinnedTarget(Step):
    """A block that changes the target, and changes the predictions back."""

    def fit_transform(self, data: Training, ctx: dict[str, Any]) -> Training:
        self.block = self.new_block(data, ctx)
        y = self.block.fit_transform(data.X.copy(), data.y.copy())
        return data._replace(y=np.asarray(y, dtype="float64"))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X

    def inverse_transform(self, X: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        return np.asarray(self.block.inverse_transform(X.copy(), predictions), dtype="float64")


class PinnedBlocks:
    """The steps of the pinned blocks, with the target's last."""

    def __init__(self, steps: list[Any], ctx: dict[str, Any]) -> None:
        self.steps, self.ctx = steps, ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray | None) -> Training:
        classes = len(np.unique(y)) if self.ctx["task"] == "classification" else 0
        data = Training(X, y, weight)
        for step in self.steps:
            data = step.fit_transform(data, {**self.ctx, "n_classes": classes})
        return data

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for step in self.steps:
            X = step.transform(X)
        return X

    def inverse_transform(self, X: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        last = self.steps[-1]
        return last.inverse_transform(X, predictions) if hasattr(last, "inverse_transform") else predictions
