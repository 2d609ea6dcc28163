"""Take the trend over time out of the target, and put it back with growth that fades."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.clock import time_proxies, times_of


class DampedGrowth:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx
        # The growth still to come, as a share of that over all the training rows.
        self.reach = ctx["params"].get("reach", 0.5)

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        # Amounts grow by factors, so they are taken in logs unless the metric weighs the large ones most.
        self.logs = bool(y.min() >= 0 and self.ctx["params"].get("logs", self.ctx["metric"] == "rmsle"))
        y = np.log1p(y) if self.logs else y
        self.highest = y.max() + 2 * np.ptp(y)
        times = pd.Series(times_of(X, self.ctx))
        self.end, self.span = np.nan_to_num([times.max(), times.max() - times.min()])
        # The other columns are fitted too, so that a season or a change in the mix is not taken for growth.
        timed = time_proxies(X, self.ctx)
        others = X[[name for name in self.ctx["numeric"] if name not in timed][:100]].rank(pct=True)
        others = (others - 0.5).fillna(0).to_numpy()
        design = np.column_stack([self.age(X), others, others**2])
        design -= design.mean(axis=0)
        penalty = np.diag([1e-9, *[1e-3 * len(y)] * (design.shape[1] - 1)])
        self.slope = np.linalg.solve(design.T @ design + penalty, design.T @ (y - y.mean()))[0]
        return y - self.slope * self.age(X)

    def age(self, X: pd.DataFrame) -> np.ndarray:
        """From -1 at the start of training to 0 at its end, and then ever more slowly up to `reach`."""
        age = np.nan_to_num((times_of(X, self.ctx) - self.end) / (self.span or np.inf))
        return np.where(
            age > 0, -self.reach * np.expm1(-np.maximum(age, 0) / self.reach), np.maximum(age, -1)
        )

    def inverse_transform(self, X: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        values = predictions + self.slope * self.age(X)
        return np.expm1(np.clip(values, 0, self.highest)) if self.logs else values


def build(ctx: dict[str, Any]) -> DampedGrowth:
    return DampedGrowth(ctx)
