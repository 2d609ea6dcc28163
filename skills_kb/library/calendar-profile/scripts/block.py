from typing import Any

import numpy as np
import pandas as pd


class CalendarProfile:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.time, self.entities, self.step = ctx["time"], ctx["entities"], ctx["series"]["step_days"]

    def cells(self, X: pd.DataFrame) -> list[np.ndarray]:
        """Each row's series, then its series and calendar slot."""
        when = X[self.time].dt
        slot = when.month if self.step > 1.5 else when.day_of_week * 24 + when.hour * (self.step < 0.9)
        keys = [X[self.entities].assign(_=value) for value in (0, slot.astype(float))]
        return [pd.util.hash_pandas_object(key, index=False).to_numpy() for key in keys]

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "CalendarProfile":
        weight = X[self.time].rank(pct=True).fillna(0.5).to_numpy() ** 3
        self.overall, self.offsets = np.average(y, weights=weight), []
        rest = y - self.overall
        for cell, prior in zip(self.cells(X), (1e-9, 0.5), strict=True):
            sums = pd.DataFrame({"rest": rest * weight, "weight": weight}).groupby(cell).sum()
            self.offsets.append(sums["rest"] / (sums["weight"] + prior))
            rest = rest - self.offsets[-1][cell].to_numpy()
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        found = [offsets.reindex(cell) for offsets, cell in zip(self.offsets, self.cells(X), strict=True)]
        return self.overall + np.nansum(found, axis=0)


def build(ctx: dict[str, Any]) -> CalendarProfile:
    return CalendarProfile(ctx)
