from typing import Any

import numpy as np
import pandas as pd


class TopDown:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.time, self.entities, self.step = ctx["time"], ctx["entities"], ctx["series"]["step_days"]

    def keys(self, X: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        when = X[self.time].dt
        slot = when.month if self.step > 1.5 else when.hour if self.step < 0.9 else when.day_of_week
        series = pd.util.hash_pandas_object(X[self.entities].assign(_=0), index=False)
        return series.to_numpy(), slot.fillna(-1).to_numpy()

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "TopDown":
        (series, slot), y = self.keys(X), pd.Series(y)
        own = y.abs().groupby(series).transform("mean")
        self.pattern = (y.abs().groupby(slot).sum() + 1e-9) / (own.groupby(slot).sum() + 1e-9)
        weight = X[self.time].rank(pct=True).fillna(0.5) ** 4
        exposure = weight * self.pattern[slot].to_numpy()
        self.typical = (weight * y).sum() / exposure.sum()
        self.shares = (weight * y).groupby(series).sum() / exposure.groupby(series).sum()
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        series, slot = self.keys(X)
        share = self.shares.reindex(series).fillna(self.typical)
        return np.multiply(share.to_numpy(), self.pattern.reindex(slot).fillna(1).to_numpy())


def build(ctx: dict[str, Any]) -> TopDown:
    return TopDown(ctx)
