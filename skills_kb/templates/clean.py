"""Hold numeric columns within their usual training range."""

from typing import Any

import numpy as np
import pandas as pd


class ClipColumns:
    def __init__(self, columns: list[str]) -> None:
        self.columns = columns

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        # Learn statistics here, never in transform: a row's result must not depend on its batch.
        self.bounds = {name: tuple(X[name].quantile([0.05, 0.95])) for name in self.columns}
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, (low, high) in self.bounds.items():
            X[name] = X[name].clip(low, high)
        return X


def build(ctx: dict[str, Any]) -> ClipColumns:
    return ClipColumns(ctx["numeric"])
