"""Replace placeholder numbers with missing values."""

from typing import Any

import numpy as np
import pandas as pd

PLACEHOLDERS = [
    -1,
    -9,
    *(sign * (10**digits - 1) for digits in range(2, 11) for sign in (1, -1)),
    -200,
    -1000,
]


def placeholders_in(column: pd.Series) -> list[float]:
    suspect = column.isin(PLACEHOLDERS)
    rest = column[~suspect].dropna()
    if not suspect.any() or rest.nunique() < 3:
        return []
    low, high = rest.min(), rest.max()
    margin = (high - low) / 2
    repeated = [value for value, count in column[suspect].value_counts().items() if count > 1]
    return [v for v in repeated if v < 0 <= low or not low - margin <= v <= high + margin]


class SentinelToMissing:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.found = {name: found for name in self.ctx["numeric"] if (found := placeholders_in(X[name]))}
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, found in self.found.items():
            X[name] = X[name].mask(X[name].isin(found))
        return X


def build(ctx: dict[str, Any]) -> SentinelToMissing:
    return SentinelToMissing(ctx)
