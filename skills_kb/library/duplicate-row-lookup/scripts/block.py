"""Add the count and out-of-fold target mean of training rows with the same features."""

from typing import Any

import numpy as np
import pandas as pd


def target_columns(y: np.ndarray, ctx: dict[str, Any]) -> np.ndarray:
    """The target itself, or an indicator for each of the commonest classes."""
    if not ctx["n_classes"]:
        return y[:, None]
    commonest = np.argsort(-np.bincount(y.astype(int)), kind="stable")
    return (y[:, None] == commonest[: 1 if ctx["n_classes"] == 2 else 8]).astype(float)


def inner_folds(X: pd.DataFrame, ctx: dict[str, Any], count: int) -> list[np.ndarray]:
    """Masks of held-out rows. A group stays together, as it does in validation."""
    unit = pd.factorize(X[ctx["group"]])[0] + 1 if ctx["group"] in X else np.arange(len(X))
    fold = np.random.default_rng(ctx["seed"]).permutation(unit.max() + 1)[unit] % count
    return [held for held in (fold == k for k in range(count)) if 0 < held.sum() < len(X)]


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
        for held in inner_folds(X, self.ctx, 10):
            found[held] = recall(self.keys[~held], self.Y[~held], self.keys[held])
        return X.join(pd.DataFrame(found).add_prefix("same_row__"))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.join(pd.DataFrame(recall(self.keys, self.Y, self.hashed(X))).add_prefix("same_row__"))

    def hashed(self, X: pd.DataFrame) -> np.ndarray:
        return pd.util.hash_pandas_object(X[self.names], index=False).to_numpy()


def build(ctx: dict[str, Any]) -> DuplicateLookup:
    return DuplicateLookup(ctx)
