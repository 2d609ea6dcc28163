"""Keep the first of each set of identical training rows."""

from typing import Any

import numpy as np
import pandas as pd


class DropDuplicates:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_resample(
        self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        features = pd.util.hash_pandas_object(X, index=False).to_numpy() if X.shape[1] else np.arange(len(y))
        keep = ~pd.DataFrame({"features": features, "target": y}).duplicated().to_numpy()
        return X[keep], y[keep], weight[keep]


def build(ctx: dict[str, Any]) -> DropDuplicates:
    return DropDuplicates(ctx)
