"""Standardise each row within the largest family of numbered columns."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.columns import column_families


class NormaliseRows:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.names = max(column_families(self.ctx["numeric"]).values(), key=len, default=[])
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if len(self.names) < 8:
            return X
        centre, spread = X[self.names].median(axis=1), X[self.names].std(axis=1)
        X[self.names] = X[self.names].sub(centre, axis=0).div(spread.where(spread > 0), axis=0)
        return X.assign(sample__centre=centre, sample__spread=spread)


def build(ctx: dict[str, Any]) -> NormaliseRows:
    return NormaliseRows(ctx)
