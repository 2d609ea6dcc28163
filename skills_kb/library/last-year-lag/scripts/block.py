from typing import Any

import numpy as np
import pandas as pd


class LastYear:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.time, self.entities, self.step = ctx["time"], ctx["entities"], ctx["series"]["step_days"]
        self.year = 364.0 if self.step <= 7 else 365.25

    def series(self, X: pd.DataFrame) -> Any:
        days = ((X[self.time] - pd.Timestamp(0)) / pd.Timedelta(days=1)).rename("day")
        return days.groupby(pd.util.hash_pandas_object(X[self.entities].assign(_=0), index=False))

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.history = {
            key: pd.Series(y[days.index]).groupby(days.to_numpy()).mean() for key, days in self.series(X)
        }
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        found = np.full(len(X), np.nan)
        for key, days in self.series(X):
            if len(past := self.history.get(key, ())):
                back = days - self.year * np.ceil((days - past.index[-1]) / self.year).clip(lower=1)
                near = back.to_numpy()[:, None] + (self.step <= 1) * np.array([-1, 0, 0, 1])
                found[days.index] = np.interp(near, past.index, past, left=np.nan).mean(axis=1)
        return X.assign(**{"a year earlier": found})


def build(ctx: dict[str, Any]) -> LastYear:
    return LastYear(ctx)
