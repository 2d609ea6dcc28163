from typing import Any

import numpy as np
import pandas as pd


class Detrend:
    def __init__(self, time: str) -> None:
        self.time = time

    def days(self, X: pd.DataFrame) -> np.ndarray:
        return ((X[self.time] - self.middle) / pd.Timedelta(days=1)).fillna(0).to_numpy()

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        self.middle = X[self.time].mean()
        days = self.days(X)
        self.slope = days @ (y - np.mean(y)) / max(days @ days, 1e-12)
        return y - self.slope * days

    def inverse_transform(self, X: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        return predictions + self.slope * self.days(X)


def build(ctx: dict[str, Any]) -> Detrend:
    return Detrend(ctx["time"])
