"""Fit on the target divided by the column that it is most nearly proportional to."""

from typing import Any

import numpy as np
import pandas as pd


class TargetPerUnit:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        self.name, positive = None, y > 0
        if positive.sum() >= 10:
            logs = np.log(y[positive])
            usable = [name for name in self.ctx["numeric"] if (X[name] > 0).mean() > 0.95]
            spread = {name: np.var(logs - np.log(self.units(X[name], X[name])[positive])) for name in usable}
            if spread and min(spread.values()) < 0.8 * logs.var():
                self.name = min(spread, key=spread.get)
                self.seen = X[self.name]
        return y / self.units(X[self.name], self.seen) if self.name else y

    def inverse_transform(self, X: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        return predictions * self.units(X[self.name], self.seen) if self.name else predictions

    @staticmethod
    def units(column: pd.Series, seen: pd.Series) -> np.ndarray:
        floor, usual = seen[seen > 0].quantile([0.005, 0.5])
        return column.fillna(usual).clip(lower=floor).to_numpy()


def build(ctx: dict[str, Any]) -> TargetPerUnit:
    return TargetPerUnit(ctx)
