from typing import Any

import numpy as np
import pandas as pd


class FourierTerms:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.time, self.step = ctx["time"], pd.Timedelta(days=ctx["series"]["step_days"])
        self.periods = ctx["series"]["periods"]

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        span = (X[self.time].max() - X[self.time].min()) / self.step
        self.periods = [period for period in self.periods if span >= 1.5 * period]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        steps = (X[self.time] - pd.Timestamp(0)) / self.step
        for period in self.periods:
            for k in range(1, int(min((period - 0.5) / 2, 3)) + 1):
                X[f"sin {k}/{period:g}"] = np.sin(2 * np.pi * k * steps / period)
                X[f"cos {k}/{period:g}"] = np.cos(2 * np.pi * k * steps / period)
        return X


def build(ctx: dict[str, Any]) -> FourierTerms:
    return FourierTerms(ctx)
