"""Replace infrequent and unseen categories with one shared level."""

from typing import Any

import numpy as np
import pandas as pd


class GroupRareCategories:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        least, self.common = (3 if len(X) < 2000 else 6), {}
        for name in self.ctx["categorical"]:
            counts = X[name].value_counts()
            if counts.min() < least and name not in [self.ctx["group"], *self.ctx["entities"]]:
                self.common[name] = counts.index[counts >= least]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, common in self.common.items():
            X[name] = X[name].where(X[name].isin(common) | X[name].isna(), "(rare)")
        return X


def build(ctx: dict[str, Any]) -> GroupRareCategories:
    return GroupRareCategories(ctx)
