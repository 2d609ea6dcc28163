"""Flag agreement between categorical columns that share their labels."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd


class MatchingColumns:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        levels = {name: set(X[name].dropna().head(5000)) for name in self.ctx["categorical"][:40]}
        self.pairs = [
            (a, b)
            for a, b in combinations(levels, 2)
            if len(levels[a] & levels[b]) >= max(4, min(len(levels[a]), len(levels[b])) / 2)
        ][:10]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for a, b in self.pairs:
            X[f"{a}__equals__{b}"] = (X[a] == X[b]).astype(float).where(X[a].notna() & X[b].notna())
        return X


def build(ctx: dict[str, Any]) -> MatchingColumns:
    return MatchingColumns(ctx)
