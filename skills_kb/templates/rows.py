"""Leave out training rows whose target is far from the others."""

from typing import Any

import numpy as np
import pandas as pd


class DropFarTargets:
    def fit_resample(self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray) -> tuple:
        low, high = np.percentile(y, [10, 90])
        keep = np.abs(y - np.median(y)) <= 3 * (high - low)
        return X[keep], y[keep], weight[keep]


def build(ctx: dict[str, Any]) -> DropFarTargets:
    return DropFarTargets()
