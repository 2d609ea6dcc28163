"""Add the number of other training rows within several windows of time."""

from typing import Any

import numpy as np
import pandas as pd

WINDOWS = {"minute": np.timedelta64(1, "m"), "hour": np.timedelta64(1, "h"), "day": np.timedelta64(1, "D")}


class EventsInWindow:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.times = {name: np.sort(X[name].dropna().to_numpy()) for name in self.ctx["dates"][:2]}
        return self.counted(X, own=1)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.counted(X, own=0)

    def counted(self, X: pd.DataFrame, own: int) -> pd.DataFrame:
        for name, times in self.times.items():
            when = X[name].to_numpy()
            for label, width in WINDOWS.items():
                count = np.searchsorted(times, when + width, "right") - np.searchsorted(times, when - width)
                X[f"{name}__rows_within_{label}"] = np.where(X[name].isna(), np.nan, count - own)
        return X


def build(ctx: dict[str, Any]) -> EventsInWindow:
    return EventsInWindow(ctx)
