"""LightGBM with the Huber loss, on a target scaled by its typical deviation."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.boosting import boost, booster_table


class RobustBoosting:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit(
        self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None
    ) -> "RobustBoosting":
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        self.centre = np.median(y)
        self.scale = np.quantile(np.abs(y - self.centre), 0.75) or y.std() or 1.0
        labels = (y - self.centre) / self.scale
        # LightGBM would start from the mean, which the outliers have moved.
        loss = {"objective": "huber", "alpha": 0.6, "boost_from_average": False}
        self.booster = boost(booster_table(X, self.ctx), labels, weight, self.ctx, **loss)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.centre + self.scale * self.booster.predict(
            booster_table(X, self.ctx), num_threads=self.ctx["threads"]
        )


def build(ctx: dict[str, Any]) -> RobustBoosting:
    return RobustBoosting(ctx)
