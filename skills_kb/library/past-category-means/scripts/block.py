from typing import Any

import numpy as np
import pandas as pd

HALF_LIFE = 5  # in timestamps at which the category occurs


class PastCategoryMeans:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.time, self.names = ctx["time"], ctx["categorical"][:10]

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.latest, order = {}, X[self.time].rank(method="dense").fillna(0)
        for name in self.names:
            keys = [X[name].fillna(""), order]
            means = pd.Series(y).groupby(keys).mean()
            smooth = means.groupby(level=0).ewm(halflife=HALF_LIFE).mean().droplevel(0)
            self.latest[name] = smooth.groupby(level=0).last()
            earlier = smooth.groupby(level=0).shift()
            X[f"recent mean by {name}"] = earlier.reindex(pd.MultiIndex.from_arrays(keys)).to_numpy()
        return X

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, latest in self.latest.items():
            X[f"recent mean by {name}"] = latest.reindex(X[name].fillna("")).to_numpy()
        return X


def build(ctx: dict[str, Any]) -> PastCategoryMeans:
    return PastCategoryMeans(ctx)
