"""Cap the values that lie far outside the rest of their column."""

from typing import Any

import numpy as np
import pandas as pd


class ClipOutliers:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.limits = {}
        for name in self.ctx["numeric"]:
            low, lower, upper, high = X[name].quantile([0.02, 0.25, 0.75, 0.98])
            if lower < upper:
                fence = 3 * (upper - lower)
                self.limits[name] = min(low, lower - fence), max(high, upper + fence)
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, limits in self.limits.items():
            X[name] = X[name].clip(*limits)
        return X


def build(ctx: dict[str, Any]) -> ClipOutliers:
    return ClipOutliers(ctx)
