"""Keep one of each set of columns whose rank correlation is above 0.98."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import some_rows


class DropRedundant:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        # The most complete column of a set comes first, and is the one kept.
        names = X[self.ctx["numeric"][:1500]].count().sort_values(ascending=False, kind="stable").index
        ranks = X[names].iloc[some_rows(X, self.ctx, 3000)].rank(pct=True).fillna(0.5).to_numpy(dtype=float)
        ranks = ranks - ranks.mean(axis=0)
        ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-12)
        alike, kept = np.abs(ranks.T @ ranks) > 0.98, []
        for position in range(len(names)):
            if not alike[position, kept].any():
                kept.append(position)
        self.dropped = list(names.delete(kept))
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=self.dropped)


def build(ctx: dict[str, Any]) -> DropRedundant:
    return DropRedundant(ctx)
