"""Add group means of the strongest numeric columns, and each row's distance from them."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import strongest, target_columns


class GroupAggregates:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        sizes = X[self.ctx["categorical"]].nunique().astype(int)
        keys = sizes[sizes.between(3, len(X) / 4)].nlargest(3).index
        names = list(strongest(X, target_columns(y, self.ctx), self.ctx, 4).index) if len(keys) else []
        self.means = {(key, name): X[name].groupby(X[key]).mean() for key in keys for name in names}
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        new = {}
        for (key, name), means in self.means.items():
            usual = X[key].map(means).astype(float)
            new[f"{name}__mean_by__{key}"] = usual
            new[f"{name}__above_mean_by__{key}"] = X[name] - usual
        return X.assign(**new)


def build(ctx: dict[str, Any]) -> GroupAggregates:
    return GroupAggregates(ctx)
