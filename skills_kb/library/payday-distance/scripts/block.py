from typing import Any

import numpy as np
import pandas as pd


class PaydayDistance:
    def __init__(self, time: str) -> None:
        self.time = time

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        when = X[self.time].dt
        X["after the 1st"] = np.exp(-(when.day - 1) / 3)
        X["after the 15th"] = np.exp(-(when.day - 15).abs() / 3) * (when.day >= 15)
        X["before the month ends"] = np.exp(-(when.days_in_month - when.day) / 2)
        return X


def build(ctx: dict[str, Any]) -> PaydayDistance:
    return PaydayDistance(ctx["time"])
