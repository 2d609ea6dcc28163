"""Add the number of other training rows that share each category."""

from typing import Any

import numpy as np
import pandas as pd


class CountEncoding:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        sizes = X[self.ctx["categorical"]].nunique().astype(int)
        self.counts = {name: X[name].value_counts() for name in sizes[sizes > 8].nlargest(30).index}
        return self.counted(X, own=1)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.counted(X, own=0)

    def counted(self, X: pd.DataFrame, own: int) -> pd.DataFrame:
        others = {name: X[name].map(counts).astype(float) - own for name, counts in self.counts.items()}
        return X.assign(**{f"{name}__log_count": np.log1p(n.fillna(0)) for name, n in others.items()})


def build(ctx: dict[str, Any]) -> CountEncoding:
    return CountEncoding(ctx)
