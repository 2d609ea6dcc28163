"""Add the slope, end changes and volatility of each family of numbered columns."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.columns import column_families


class TrendAcrossColumns:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.families = dict(list(column_families(self.ctx["numeric"]).items())[:8])
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for stem, names in self.families.items():
            centred = X[names].sub(X[names].mean(axis=1), axis=0)
            steps = np.linspace(-1, 1, len(names))
            new = {
                "slope": (centred * steps).sum(axis=1) / (steps**2).sum(),
                "first_above_mean": centred[names[0]],
                "last_above_mean": centred[names[-1]],
                "volatility": centred.diff(axis=1).abs().mean(axis=1),
            }
            X = X.assign(**{f"{stem}__{label}": values for label, values in new.items()})
        return X


def build(ctx: dict[str, Any]) -> TrendAcrossColumns:
    return TrendAcrossColumns(ctx)
