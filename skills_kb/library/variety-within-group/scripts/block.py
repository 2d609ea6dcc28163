"""Add the number of distinct values of one category within each level of another."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import largest_categories


class VarietyWithinGroup:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        names, self.tables = largest_categories(X, self.ctx, 4), []
        for key, other in combinations(names, 2):
            groups = X[other].groupby(X[key])
            distinct = groups.nunique()
            if distinct.nunique() > 1:
                table = pd.DataFrame({"distinct": distinct, "distinct_share": distinct / groups.size()})
                self.tables.append((key, table.add_prefix(f"{key}__{other}__")))
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for key, table in self.tables:
            X = X.join(table.reindex(X[key]).set_axis(X.index))
        return X


def build(ctx: dict[str, Any]) -> VarietyWithinGroup:
    return VarietyWithinGroup(ctx)
