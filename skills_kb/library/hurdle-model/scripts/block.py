"""The chance of a non-zero target times its expected size."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.boosting import boost, booster_table


class Hurdle:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "Hurdle":
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        table, some = booster_table(X, self.ctx), y != 0
        self.scale = np.abs(y[some]).mean() if some.any() else 0.0
        self.whether = self.amount = None
        if 0 < some.sum() < len(y):
            self.whether = boost(table, some.astype(float), weight, self.ctx, objective="binary")
        if some.sum() > 5:
            loss = "l1" if self.ctx["metric"] == "mae" else "l2"
            self.amount = boost(table[some], y[some] / self.scale, weight[some], self.ctx, objective=loss)
        self.usual = y[some].mean() if some.any() else 0.0
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        table, threads = booster_table(X, self.ctx), self.ctx["threads"]
        chance = self.whether.predict(table, num_threads=threads) if self.whether else np.ones(len(X))
        amount = self.scale * self.amount.predict(table, num_threads=threads) if self.amount else self.usual
        return amount * (chance > 0.5 if self.ctx["metric"] == "mae" else chance)


def build(ctx: dict[str, Any]) -> Hurdle:
    return Hurdle(ctx)
