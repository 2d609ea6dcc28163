"""Keep the numeric columns whose ranks correlate most with the target."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import some_rows, target_columns


class UnivariateScreening:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        rows = some_rows(X, self.ctx, 10_000)
        ranks = X[self.ctx["numeric"]].iloc[rows].rank(pct=True).fillna(0.5).to_numpy(dtype=float)
        ranks, Y = ranks - ranks.mean(axis=0), target_columns(y, self.ctx)[rows]
        Y = (Y - Y.mean(axis=0)) / np.maximum(Y.std(axis=0), 1e-12)
        strength = np.abs(ranks.T @ Y).max(axis=1) / np.maximum(ranks.std(axis=0), 1e-12)
        weakest = np.argsort(-strength, kind="stable")[int(np.clip(len(X) // 8, 10, 300)) :]
        self.dropped = [self.ctx["numeric"][k] for k in weakest]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=self.dropped)


def build(ctx: dict[str, Any]) -> UnivariateScreening:
    return UnivariateScreening(ctx)
