"""Add a sine and cosine for the daily, weekly and yearly cycles of each date."""

from typing import Any

import numpy as np
import pandas as pd

CYCLES = {"day": 1.0, "week": 7.0, "year": 365.2425}


def days(column: pd.Series) -> pd.Series:
    return (column - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)


class CyclicalEncoding:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.cycles = []
        for name in self.ctx["dates"][:4]:
            when = days(X[name])
            for cycle, length in CYCLES.items():
                if when.max() - when.min() >= 0.9 * length and (when % length).nunique() > 2:
                    self.cycles.append((name, cycle))
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, cycle in self.cycles:
            angle = 2 * np.pi * days(X[name]) / CYCLES[cycle]
            X[f"{name}__{cycle}_sin"], X[f"{name}__{cycle}_cos"] = np.sin(angle), np.cos(angle)
        return X


def build(ctx: dict[str, Any]) -> CyclicalEncoding:
    return CyclicalEncoding(ctx)
