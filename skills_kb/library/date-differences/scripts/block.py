"""Add the days between each pair of dates."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd


class DateDifferences:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        pairs = combinations(self.ctx["dates"][:6], 2)
        self.pairs = [(a, b) for a, b in pairs if (X[b] - X[a]).nunique() > 1]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(
            **{f"{b}__days_after__{a}": (X[b] - X[a]) / pd.Timedelta(days=1) for a, b in self.pairs}
        )


def build(ctx: dict[str, Any]) -> DateDifferences:
    return DateDifferences(ctx)
