"""Add the product of the first two numeric columns."""

from typing import Any

import numpy as np
import pandas as pd


class Product:
    def __init__(self, columns: list[str]) -> None:
        self.columns = columns

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        # Learn statistics here, never in transform: a row's result must not depend on its batch.
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if len(self.columns) == 2:
            first, second = self.columns
            X[f"{first} times {second}"] = X[first] * X[second]
        return X


def build(ctx: dict[str, Any]) -> Product:
    return Product(ctx["numeric"][:2])
