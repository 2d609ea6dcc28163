"""Take the line through the strongest numeric column out of the target."""

from typing import Any

import numpy as np
import pandas as pd


class MinusBaseline:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        numbers = X[self.ctx["numeric"]]
        numbers = numbers.loc[:, (numbers.notna().mean() > 0.9) & (numbers.nunique() > 10)]
        strength = numbers.fillna(numbers.median()).corrwith(pd.Series(y, index=X.index)).abs()
        self.column = strength.idxmax() if (strength >= 0.7).any() else None
        if self.column is not None:
            self.middle = X[self.column].median()
            self.slope = np.polyfit(X[self.column].fillna(self.middle) - self.middle, y, 1)[0]
        return y - self.baseline(X)

    def baseline(self, X: pd.DataFrame) -> np.ndarray:
        if self.column is None:
            return np.zeros(len(X))
        return self.slope * (X[self.column] - self.middle).fillna(0).to_numpy()

    def inverse_transform(self, X: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        return predictions + self.baseline(X)


def build(ctx: dict[str, Any]) -> MinusBaseline:
    return MinusBaseline(ctx)
