"""Add the percentile of the strongest numbers within their category."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import largest_categories, strongest, target_columns


class RankWithinGroup:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        keys = [key for key in largest_categories(X, self.ctx, 2) if X[key].nunique() <= 2000]
        names = list(strongest(X, target_columns(y, self.ctx), self.ctx, 3).index) if keys else []
        self.peers = {
            (key, name): {level: np.sort(values.dropna()) for level, values in X[name].groupby(X[key])}
            for key in keys
            for name in names
        }
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for (key, name), peers in self.peers.items():
            values, ranks = X[name].to_numpy(), np.full(len(X), np.nan)
            for level, rows in X.groupby(key).indices.items():
                if len(known := peers.get(level, [])) > 2:
                    below = sum(np.searchsorted(known, values[rows], side) for side in ("left", "right"))
                    ranks[rows] = below / (2 * len(known))
            X[f"{name}__rank_in__{key}"] = np.where(np.isnan(values), np.nan, ranks)
        return X


def build(ctx: dict[str, Any]) -> RankWithinGroup:
    return RankWithinGroup(ctx)
