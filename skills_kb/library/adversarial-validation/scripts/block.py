"""Drop the columns by which a classifier tells the latest training rows from the earlier ones."""

from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
from skill_helpers.boosting import booster_table
from skill_helpers.clock import time_proxies
from skill_helpers.screening import some_rows
from sklearn.metrics import roc_auc_score

ALIKE = 0.7


class DropTelling:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        ctx, self.dropped = self.ctx, []
        if not ctx["clock"] or len(X) < 100:
            return X
        # The calendar's parts differ between any two seasons, and they are how a model learns the seasons.
        calendar = (*(f"{name}__" for name in ctx["dates"]), *ctx["clock"])
        timed = time_proxies(X, ctx)
        names = [
            n for n in ctx["numeric"] + ctx["categorical"] if n not in timed and not n.startswith(calendar)
        ]
        rows = some_rows(X, ctx, 6000)
        units = ctx["units"][rows]
        late = units > np.quantile(units, 0.75)
        # Alternate stretches of time, so that recognising a single day earns nothing.
        fit = np.searchsorted(np.sort(units), units) * 24 // len(units) % 2 == 0
        most = min(len(names) // 3, 8) if np.ptp(late[fit] * 1) and np.ptp(late[~fit] * 1) else 0
        params = {"objective": "binary", "num_leaves": 8, "learning_rate": 0.3, "verbose": -1}
        params |= {"seed": ctx["seed"], "num_threads": ctx["threads"], "deterministic": True}
        while len(self.dropped) < most:
            strings = {name: "category" for name in names if name in ctx["categorical"]}
            table = booster_table(X[names].iloc[rows].astype(strings), {"numeric": names, "categorical": []})
            judge = lgb.train(params, lgb.Dataset(table[fit], late[fit]), 20)
            if roc_auc_score(late[~fit], judge.predict(table[~fit], num_threads=ctx["threads"])) < ALIKE:
                break
            self.dropped.append(names.pop(int(judge.feature_importance("gain")[1:].argmax())))
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=self.dropped)


def build(ctx: dict[str, Any]) -> DropTelling:
    return DropTelling(ctx)
