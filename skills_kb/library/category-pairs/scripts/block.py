"""Add the crosses of two categorical columns whose interaction explains the target."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import some_rows, target_columns


def cell_means(codes: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (np.bincount(codes, y) / np.maximum(np.bincount(codes), 1))[codes]


def interaction(a: np.ndarray, b: np.ndarray, y: np.ndarray) -> float:
    """How far the cells' effect exceeds chance, in standard deviations."""
    cells, distinct = pd.factorize(a * (b.max() + 1) + b)
    freedom = len(distinct) - a.max() - b.max() - 1
    for codes in (a, b, a, b):
        y = y - cell_means(codes, y)
    if freedom < 1 or len(distinct) > len(y) / 3 or y.var() < 1e-12:
        return 0.0
    return ((cell_means(cells, y) ** 2).sum() / y.var() - freedom) / np.sqrt(2 * freedom)


class CategoryPairs:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        rows = some_rows(X, self.ctx, 20_000)
        Y = target_columns(y, self.ctx)[rows, :3]
        codes = {
            name: pd.factorize(X[name].iloc[rows].fillna(""))[0] for name in self.ctx["categorical"][:25]
        }
        score = {
            (a, b): max(interaction(codes[a], codes[b], t) for t in Y.T) for a, b in combinations(codes, 2)
        }
        self.pairs = [pair for pair in sorted(score, key=score.get, reverse=True)[:6] if score[pair] > 4]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(
            **{f"{a}__and__{b}": X[a].fillna("") + " & " + X[b].fillna("") for a, b in self.pairs}
        )


def build(ctx: dict[str, Any]) -> CategoryPairs:
    return CategoryPairs(ctx)
