"""Add the calendar and clock parts of each date."""

from typing import Any

import numpy as np
import pandas as pd


class DateParts:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.useful = {}
        for name in self.ctx["dates"][:8]:
            parts = self.parts(X[name])
            if not X[name].max() - X[name].min() > pd.Timedelta(days=366):
                del parts["year"], parts["day_of_year"]  # They would only restate the date.
            self.useful[name] = [part for part, values in parts.items() if values.nunique() > 1]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, useful in self.useful.items():
            parts = self.parts(X[name])
            X = X.assign(**{f"{name}__{part}": parts[part] for part in useful})
        return X

    @staticmethod
    def parts(column: pd.Series) -> dict[str, pd.Series]:
        date = column.dt
        return {
            "year": date.year,
            "month": date.month,
            "day": date.day,
            "weekday": date.day_of_week,
            "day_of_year": date.day_of_year,
            "hour": date.hour + date.minute / 60,
        }


def build(ctx: dict[str, Any]) -> DateParts:
    return DateParts(ctx)
