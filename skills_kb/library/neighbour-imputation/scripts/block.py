"""Fill missing numbers with the mean of the five most similar training rows."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import some_rows
from sklearn.impute import KNNImputer
from sklearn.preprocessing import StandardScaler


class NeighbourImputation:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        sample = X.iloc[some_rows(X, self.ctx, 2000)]
        self.names = [name for name in self.ctx["numeric"] if sample[name].nunique() > 1]
        if self.names:
            self.scaler = StandardScaler().fit(sample[self.names])
            self.imputer = KNNImputer(n_neighbors=5).fit(self.scaler.transform(sample[self.names]))
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if self.names:
            filled = self.scaler.inverse_transform(
                self.imputer.transform(self.scaler.transform(X[self.names]))
            )
            X[self.names] = X[self.names].where(X[self.names].notna(), filled)
        return X


def build(ctx: dict[str, Any]) -> NeighbourImputation:
    return NeighbourImputation(ctx)
