"""Fill missing numbers with the median of the category that explains them best."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import largest_categories, some_rows


class ImputeWithinGroup:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        sample = X.iloc[some_rows(X, self.ctx, 5000)]
        keys, self.medians = largest_categories(sample, self.ctx, 10), {}
        for name in [name for name in self.ctx["numeric"] if X[name].isna().any()][:40]:
            spread = {key: sample[name].groupby(sample[key]).var().mean() for key in keys}
            if useful := [key for key in keys if spread[key] < 0.7 * sample[name].var()]:
                key = min(useful, key=spread.get)
                self.medians[name] = key, X[name].groupby(X[key]).median()
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, (key, medians) in self.medians.items():
            X[name] = X[name].fillna(X[key].map(medians).astype(float))
        return X


def build(ctx: dict[str, Any]) -> ImputeWithinGroup:
    return ImputeWithinGroup(ctx)
