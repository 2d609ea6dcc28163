"""Cap the training targets that lie far outside the rest."""

from typing import Any

import numpy as np
import pandas as pd


class WinsoriseTarget:
    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        low, lower, upper, high = np.quantile(y, [0.02, 0.25, 0.75, 0.98])
        fence = 3 * (upper - lower)
        return np.clip(y, min(low, lower - fence), max(high, upper + fence)) if low < high else y

    def inverse_transform(self, X: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        return predictions


def build(ctx: dict[str, Any]) -> WinsoriseTarget:
    return WinsoriseTarget()
