"""Weight rows by the inverse size of their class."""

from typing import Any

import numpy as np
import pandas as pd


class BalancedWeights:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_resample(
        self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        factor = np.minimum(sizes.max() / sizes, 100) ** self.ctx["params"].get("power", 1.0)
        return X, y, weight * factor[codes] / factor[codes].mean()


def build(ctx: dict[str, Any]) -> BalancedWeights:
    return BalancedWeights(ctx)
