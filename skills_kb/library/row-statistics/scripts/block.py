"""Add the mean, spread and extremes of each row's standardised numbers."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.columns import column_families


class RowStatistics:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        names = [name for name in self.ctx["numeric"] if X[name].nunique() > 2]
        families = list(column_families(names).items())[:4]
        self.sets = {stem: found for stem, found in [("row", names), *families] if len(found) > 2}
        if len(families) == 1 and len(families[0][1]) == len(names):
            del self.sets["row"]
        self.mean, self.spread = X[names].mean(), X[names].std()
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for stem, names in self.sets.items():
            scaled = (X[names] - self.mean[names]) / self.spread[names]
            X = X.assign(
                **{f"{stem}__{how}": getattr(scaled, how)(axis=1) for how in ("mean", "std", "min", "max")}
            )
        return X


def build(ctx: dict[str, Any]) -> RowStatistics:
    return RowStatistics(ctx)
