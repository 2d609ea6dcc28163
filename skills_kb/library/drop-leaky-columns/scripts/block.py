"""Drop the columns that the profiler suspects of leaking the target."""

from typing import Any

import numpy as np
import pandas as pd


class DropLeaks:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        suspects = [name for name in self.ctx["challenges"].get("suspected-leak", []) if name in X]
        self.dropped = suspects[: X.shape[1] - 1]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=self.dropped)


def build(ctx: dict[str, Any]) -> DropLeaks:
    return DropLeaks(ctx)
