"""Take the logarithm of columns with a long right tail."""

from typing import Any

import numpy as np
import pandas as pd


class LogSkewed:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.offsets = {}
        for name in self.ctx["numeric"]:
            column = X[name]
            if column.min() >= 0 and column.skew() > 1.5 and column.nunique() > 10:
                offset = column[column > 0].quantile(0.05) / 2
                if abs(np.log1p(column / offset).skew()) < column.skew() / 2:
                    self.offsets[name] = offset
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, offset in self.offsets.items():
            X[name] = np.log1p(X[name].clip(lower=0) / offset)
        return X


def build(ctx: dict[str, Any]) -> LogSkewed:
    return LogSkewed(ctx)
