"""Round the columns whose values are whole numbers plus a little noise."""

from typing import Any

import numpy as np
import pandas as pd


class RoundAwayNoise:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.names = []
        for name in self.ctx["numeric"]:
            values = X[name].dropna()
            off_grid = (values - values.round()).abs()
            if values.round().nunique() > 1 and off_grid.between(1e-9, 0.2).mean() > 0.99:
                self.names.append(name)
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.round(dict.fromkeys(self.names, 0))


def build(ctx: dict[str, Any]) -> RoundAwayNoise:
    return RoundAwayNoise(ctx)
