from typing import Any

import numpy as np
import pandas as pd


class IntermittentDemand:
    def forecast(self, t: np.ndarray, y: np.ndarray, ahead: np.ndarray) -> float:
        sold = pd.Series(y != 0, dtype=float)
        size = pd.Series(y).where(y != 0).ewm(alpha=0.1, ignore_na=True).mean().fillna(0)
        rates = [
            sold.ewm(alpha=rate).mean().to_numpy() * size.to_numpy() for rate in (0.005, 0.02, 0.05, 0.15)
        ]
        return min(rates, key=lambda rate: np.sum((y[1:] - rate[:-1]) ** 2))[-1]


def build(ctx: dict[str, Any]) -> IntermittentDemand:
    return IntermittentDemand()
