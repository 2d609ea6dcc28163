"""Add the share of a group's other training rows that have the same value of a second category."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import largest_categories


class ShareWithinGroup:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        names = largest_categories(X, self.ctx, 3)
        self.sizes = {name: X[name].value_counts() for name in names}
        self.together = {(a, b): self.paired(X, a, b).value_counts() for a, b in combinations(names, 2)}
        return self.shares(X, own=1)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.shares(X, own=0)

    def shares(self, X: pd.DataFrame, own: int) -> pd.DataFrame:
        for (a, b), counts in self.together.items():
            both = self.paired(X, a, b).map(counts).astype(float).fillna(0) - own
            for name, other in ((a, b), (b, a)):
                size = X[name].map(self.sizes[name]).astype(float) - own
                X[f"{other}__share_of__{name}"] = both / size.where(size > 0)
        return X

    @staticmethod
    def paired(X: pd.DataFrame, a: str, b: str) -> pd.Series:
        return X[a].fillna("") + "\t" + X[b].fillna("")


def build(ctx: dict[str, Any]) -> ShareWithinGroup:
    return ShareWithinGroup(ctx)
