"""Add quantile bands of the strongest numeric columns, as categories."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import strongest, target_columns


class BinNumbers:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        shares = np.linspace(0, 1, int(np.clip(len(X) // 30, 3, 12)) + 1)[1:-1]
        names = strongest(X, target_columns(y, self.ctx), self.ctx, 8).index
        self.edges = {name: X[name].quantile(shares).unique() for name in names if X[name].nunique() > 12}
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, edges in self.edges.items():
            X[f"{name}__band"] = (
                pd.Series(np.searchsorted(edges, X[name])).mask(X[name].isna(), -1).astype(object)
            )
        return X


def build(ctx: dict[str, Any]) -> BinNumbers:
    return BinNumbers(ctx)
