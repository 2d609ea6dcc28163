"""Turn zeros into missing values where all other values lie far above zero."""

from typing import Any

import numpy as np
import pandas as pd


class ZerosAsMissing:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.names = []
        for name in self.ctx["numeric"]:
            real = X[name][X[name] != 0].dropna()
            if (X[name] == 0).any() and real.nunique() > 10 and real.quantile(0.01) > 1.5 * real.std():
                self.names.append(name)
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name in self.names:
            X[name] = X[name].mask(X[name] == 0)
        return X


def build(ctx: dict[str, Any]) -> ZerosAsMissing:
    return ZerosAsMissing(ctx)
