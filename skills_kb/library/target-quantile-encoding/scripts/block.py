"""Add out-of-fold quantiles of the target within each category."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import largest_categories
from skill_helpers.splits import inner_folds

SHARES = [0.2, 0.5, 0.8]


def quantiles(known: pd.Series, y: np.ndarray, column: pd.Series) -> np.ndarray:
    groups = pd.Series(y).groupby(known.fillna("").to_numpy())
    table = groups.quantile(SHARES).unstack()[groups.size() >= 3]
    found = table.reindex(column.fillna("")).to_numpy()
    return np.where(np.isnan(found), np.quantile(y, SHARES), found)


class QuantileEncoding:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.known, self.y = X[largest_categories(X, self.ctx, 4)], y
        for name, column in self.known.items():
            found = np.full((len(X), len(SHARES)), np.nan)
            for kept, held in inner_folds(self.ctx, X, 5):
                found[held] = quantiles(column[kept], y[kept], column[held])
            X = X.join(pd.DataFrame(found, columns=SHARES).add_prefix(f"{name}__quantile_"))
        return X

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, known in self.known.items():
            found = quantiles(known, self.y, X[name])
            X = X.join(pd.DataFrame(found, columns=SHARES).add_prefix(f"{name}__quantile_"))
        return X


def build(ctx: dict[str, Any]) -> QuantileEncoding:
    return QuantileEncoding(ctx)
