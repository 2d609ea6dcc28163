"""Add the number of other training rows with exactly the same number."""

from typing import Any

import numpy as np
import pandas as pd


class NumericValueCounts:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        counts = {name: X[name].value_counts() for name in self.ctx["numeric"][:100]}
        repeating = [name for name, n in counts.items() if len(n) > 30 and n.max() >= max(4, 3 * n.median())]
        self.counts = {name: counts[name] for name in repeating[:20]}
        return self.counted(X, own=1)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.counted(X, own=0)

    def counted(self, X: pd.DataFrame, own: int) -> pd.DataFrame:
        return X.assign(
            **{f"{n}__log_repeats": np.log1p((X[n].map(c) - own).fillna(0)) for n, c in self.counts.items()}
        )


def build(ctx: dict[str, Any]) -> NumericValueCounts:
    return NumericValueCounts(ctx)
