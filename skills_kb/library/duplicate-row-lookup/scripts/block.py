"""Add the count and out-of-fold target mean of training rows with the same features."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import target_columns
from skill_helpers.splits import inner_folds


def recall(known: np.ndarray, Y: np.ndarray, keys: np.ndarray) -> np.ndarray:
    groups = pd.DataFrame(Y - Y.mean(axis=0)).groupby(known)
    return groups.mean().assign(count=np.log1p(groups.size())).reindex(keys).fillna(0).to_numpy()


class DuplicateLookup:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        # Out-of-fold columns from earlier blocks differ between copies of a row.
        self.names = [name for name in X if "__" not in name] or list(X)
        self.keys, self.Y = self.hashed(X), target_columns(y, self.ctx)
        found = np.zeros((len(X), self.Y.shape[1] + 1))
        for kept, held in inner_folds(self.ctx, X, 10):
            found[held] = recall(self.keys[kept], self.Y[kept], self.keys[held])
        return X.join(pd.DataFrame(found).add_prefix("same_row__"))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.join(pd.DataFrame(recall(self.keys, self.Y, self.hashed(X))).add_prefix("same_row__"))

    def hashed(self, X: pd.DataFrame) -> np.ndarray:
        return pd.util.hash_pandas_object(X[self.names], index=False).to_numpy()


def build(ctx: dict[str, Any]) -> DuplicateLookup:
    return DuplicateLookup(ctx)
