"""Replace numeric values by the normal score of their rank among the training rows."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri


class RankGauss:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.maps, shares = {}, np.linspace(0.002, 0.998, 200)
        for name in self.ctx["numeric"]:
            if X[name].nunique() > 10:
                # Tied quantiles share their middle rank.
                share = pd.Series(shares).groupby(X[name].quantile(shares).to_numpy()).mean()
                self.maps[name] = share.index.to_numpy(), ndtri(share.to_numpy())
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, (knots, scores) in self.maps.items():
            X[name] = np.where(X[name].isna(), np.nan, np.interp(X[name], knots, scores))
        return X


def build(ctx: dict[str, Any]) -> RankGauss:
    return RankGauss(ctx)
