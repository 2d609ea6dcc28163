"""Fit on log(1 + y), whose squared error is what RMSLE measures."""

from typing import Any

import numpy as np
import pandas as pd


class LogScale:
    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        logs = np.log1p(np.maximum(y, 0))
        self.highest = logs.max() + 1
        return logs

    def inverse_transform(self, X: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        return np.expm1(np.clip(predictions, 0, self.highest))


def build(ctx: dict[str, Any]) -> LogScale:
    return LogScale()
