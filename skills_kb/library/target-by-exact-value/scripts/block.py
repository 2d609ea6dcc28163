"""Add the smoothed, out-of-fold target mean of each exact value of repeating numeric columns."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import target_columns
from skill_helpers.splits import inner_folds


def value_means(column: pd.Series, y: np.ndarray) -> pd.Series:
    groups = pd.Series(y - y.mean(), index=column.index).groupby(column)
    return groups.sum() / (groups.size() + 3)


class TargetByValue:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        sizes = X[self.ctx["numeric"]].nunique().astype(int)
        Y, folds, self.tables = target_columns(y, self.ctx)[:, :4], inner_folds(self.ctx, X, 5), []
        for name in sizes[sizes.between(15, len(X) / 3)].nlargest(10).index:
            for k, target in enumerate(Y.T):
                encoded, label = np.zeros(len(X)), f"{name}__value_target_{k}"
                for kept, held in folds:
                    encoded[held] = X[name][held].map(value_means(X[name][kept], target[kept])).fillna(0)
                X[label] = encoded
                self.tables.append((name, label, value_means(X[name], target)))
        return X

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(**{label: X[name].map(means).fillna(0) for name, label, means in self.tables})


def build(ctx: dict[str, Any]) -> TargetByValue:
    return TargetByValue(ctx)
