"""Add out-of-fold quantiles of the target within each category."""

from typing import Any

import numpy as np
import pandas as pd

SHARES = [0.2, 0.5, 0.8]


def inner_folds(X: pd.DataFrame, ctx: dict[str, Any], count: int) -> list[np.ndarray]:
    """Masks of held-out rows. A group stays together, as it does in validation."""
    unit = pd.factorize(X[ctx["group"]])[0] + 1 if ctx["group"] in X else np.arange(len(X))
    fold = np.random.default_rng(ctx["seed"]).permutation(unit.max() + 1)[unit] % count
    return [held for held in (fold == k for k in range(count)) if 0 < held.sum() < len(X)]


def largest_categories(X: pd.DataFrame, ctx: dict[str, Any], limit: int) -> list[str]:
    """The categorical columns with the most levels, leaving out those whose values hardly repeat."""
    sizes = X[ctx["categorical"]].nunique().astype(int)
    return list(sizes[sizes.between(3, len(X) / 2)].nlargest(limit).index)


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
            for held in inner_folds(X, self.ctx, 5):
                found[held] = quantiles(column[~held], y[~held], column[held])
            X = X.join(pd.DataFrame(found, columns=SHARES).add_prefix(f"{name}__quantile_"))
        return X

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, known in self.known.items():
            found = quantiles(known, self.y, X[name])
            X = X.join(pd.DataFrame(found, columns=SHARES).add_prefix(f"{name}__quantile_"))
        return X


def build(ctx: dict[str, Any]) -> QuantileEncoding:
    return QuantileEncoding(ctx)
