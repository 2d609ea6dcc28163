"""Fit the model to the target's cube root."""

from typing import Any

import numpy as np
import pandas as pd


class CubeRoot:
    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        return np.cbrt(y)

    def inverse_transform(self, X: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        return predictions**3


def build(ctx: dict[str, Any]) -> CubeRoot:
    return CubeRoot()
