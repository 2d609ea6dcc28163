"""Fit on a signed logarithm of the target."""

from typing import Any

import numpy as np
import pandas as pd


class LogTarget:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        sizes = np.abs(y[y != 0])
        # Adding 1 would do nothing for tiny units, and would isolate the zeros for huge ones.
        self.offset = 1.0 if self.ctx["metric"] == "rmsle" or not len(sizes) else np.quantile(sizes, 0.05) / 2
        logs = np.sign(y) * np.log1p(np.abs(y) / self.offset)
        self.limits = (logs.min() - 1 if y.min() < 0 else 0), logs.max() + 1
        return logs

    def inverse_transform(self, X: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        logs = np.clip(predictions, *self.limits)
        return np.sign(logs) * np.expm1(np.abs(logs)) * self.offset


def build(ctx: dict[str, Any]) -> LogTarget:
    return LogTarget(ctx)
