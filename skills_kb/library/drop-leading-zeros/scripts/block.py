from typing import Any

import numpy as np
import pandas as pd


class DropLeadingZeros:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.time, self.entities = ctx["time"], ctx["entities"]

    def fit_resample(
        self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        series = [np.zeros(len(X)), *(X[name] for name in self.entities)]
        launch = X[self.time].where(y != 0).groupby(series, dropna=False).transform("min")
        keep = ~(X[self.time] < launch).to_numpy()  # a series that never sold keeps its zeros
        return X[keep], y[keep], weight[keep]


def build(ctx: dict[str, Any]) -> DropLeadingZeros:
    return DropLeadingZeros(ctx)
