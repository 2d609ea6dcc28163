from typing import Any

import numpy as np
import pandas as pd

LEAST_AFTER = 8


class DropBeforeShift:
    def __init__(self, time: str) -> None:
        self.time = time

    def fit_resample(
        self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        level = pd.Series(y).groupby(X[self.time]).mean()
        n, z = len(level), level.to_numpy() - level.mean()
        if n < 3 * LEAST_AFTER:
            return X, y, weight
        before = np.arange(1, n - LEAST_AFTER + 1)
        explained = np.cumsum(z)[before - 1] ** 2 * n / (before * (n - before))
        line = np.polyval(np.polyfit(np.arange(n), z, 1), np.arange(n))
        if z @ z - explained.max() >= 0.6 * np.sum((z - line) ** 2):
            return X, y, weight
        keep = (X[self.time] >= level.index[before[explained.argmax()]]).to_numpy()
        return X[keep], y[keep], weight[keep]


def build(ctx: dict[str, Any]) -> DropBeforeShift:
    return DropBeforeShift(ctx["time"])
