"""Add the count, mean size and maximum of each row's non-zero values."""

from typing import Any

import numpy as np
import pandas as pd


class CountNonzero:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.names = [name for name in self.ctx["numeric"] if (X[name] == 0).mean() > 0.3]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if len(self.names) < 3:
            return X
        sizes = np.log1p(np.abs(X[self.names].fillna(0).to_numpy()))
        count = np.count_nonzero(sizes, axis=1)
        mean = sizes.sum(axis=1) / np.maximum(count, 1)
        return X.assign(nonzero__count=count, nonzero__log_mean=mean, nonzero__log_max=sizes.max(axis=1))


def build(ctx: dict[str, Any]) -> CountNonzero:
    return CountNonzero(ctx)
