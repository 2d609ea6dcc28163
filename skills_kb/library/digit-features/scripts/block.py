"""Add the fraction, last digit and number of trailing zeros of money-like columns."""

from typing import Any

import numpy as np
import pandas as pd


class DigitFeatures:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        cents = {name: X[name].dropna() * 100 for name in self.ctx["numeric"]}
        exact = [n for n, c in cents.items() if c.nunique() > 30 and ((c - c.round()).abs() < 1e-4).all()]
        self.names = exact[:8]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name in self.names:
            cents = (X[name].abs() * 100).round()
            X[f"{name}__cents"] = cents % 100
            X[f"{name}__last_digit"] = cents // 100 % 10
            X[f"{name}__roundness"] = sum(cents % 10**power == 0 for power in range(1, 7))
        return X


def build(ctx: dict[str, Any]) -> DigitFeatures:
    return DigitFeatures(ctx)
