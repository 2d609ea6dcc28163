"""Add the years between each year column and each date."""

from typing import Any

import numpy as np
import pandas as pd


class AgeFromYear:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        known = {name: X[name].dropna() for name in self.ctx["numeric"]}
        years = [name for name, v in known.items() if (v.between(1800, 2100) & (v % 1 == 0)).mean() > 0.95]
        self.pairs = [(date, year) for date in self.ctx["dates"][:2] for year in years[:4]]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for date, year in self.pairs:
            X[f"{date}__years_after__{year}"] = X[date].dt.year + X[date].dt.day_of_year / 366 - X[year]
        return X


def build(ctx: dict[str, Any]) -> AgeFromYear:
    return AgeFromYear(ctx)
