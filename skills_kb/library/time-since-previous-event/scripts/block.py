"""Add the gap to the entity's previous training row, and the number of earlier rows."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import largest_categories


class TimeSincePrevious:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.logs = {}
        for date in self.ctx["dates"][:1]:
            for key in largest_categories(X, self.ctx, 2):
                log = self.events(X, key, date)
                self.logs[key, date] = log.assign(last=log["time"], count=log.groupby("key").cumcount() + 1)
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for (key, date), log in self.logs.items():
            events = self.events(X, key, date)
            found = pd.merge_asof(events, log, on="time", by="key", allow_exact_matches=False).set_axis(
                events.index
            )
            X[f"{key}__log_seconds_since"] = np.log1p(found["time"] - found["last"])
            X[f"{key}__earlier_rows"] = found["count"].fillna(0)
        return X

    @staticmethod
    def events(X: pd.DataFrame, key: str, date: str) -> pd.DataFrame:
        seconds = (X[date] - pd.Timestamp("1970-01-01")) / pd.Timedelta(seconds=1)
        events = pd.DataFrame({"key": X[key], "time": seconds}).dropna().astype({"key": object})
        return events.sort_values("time", kind="stable")


def build(ctx: dict[str, Any]) -> TimeSincePrevious:
    return TimeSincePrevious(ctx)
