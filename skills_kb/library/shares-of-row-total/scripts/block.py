"""Replace count columns by the roots of their rarity-weighted shares, and add the row's total."""

from typing import Any

import numpy as np
import pandas as pd


class SharesOfTotal:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        counts = [name for name in self.ctx["numeric"] if X[name].min() == 0 and X[name].max() > 1]
        self.names = counts if len(counts) > 2 else []
        self.rarity = 1 + np.log((1 + len(X)) / (1 + (X[self.names] > 0).sum()))
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if self.names:
            counts = X[self.names].fillna(0).clip(lower=0)
            weighted = counts * self.rarity
            X[self.names] = np.sqrt(weighted.div(weighted.sum(axis=1), axis=0).fillna(0))
            X = X.assign(row__log_total=np.log1p(counts.sum(axis=1)))
        return X


def build(ctx: dict[str, Any]) -> SharesOfTotal:
    return SharesOfTotal(ctx)
