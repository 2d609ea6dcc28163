"""Weigh each training row by how recent it is."""

from typing import Any

import numpy as np
import pandas as pd


class RecencyWeights:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.order = ctx["units"] if ctx["clock"] else np.zeros(ctx["rows"])

    def fit_resample(
        self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        recency = 0.02 + pd.Series(self.order).rank(pct=True).to_numpy() ** 3
        return X, y, weight * recency / recency.mean()


def build(ctx: dict[str, Any]) -> RecencyWeights:
    return RecencyWeights(ctx)
