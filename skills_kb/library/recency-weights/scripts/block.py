from typing import Any

import numpy as np
import pandas as pd


class RecencyWeights:
    def __init__(self, time: str) -> None:
        self.time = time

    def fit_resample(
        self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        recency = 0.02 + X[self.time].rank(pct=True).fillna(0.5).to_numpy() ** 3
        return X, y, weight * recency / recency.mean()


def build(ctx: dict[str, Any]) -> RecencyWeights:
    return RecencyWeights(ctx["time"])
