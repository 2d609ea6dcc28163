"""LightGBM with the Tweedie loss."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.boosting import boost, booster_table


class Tweedie:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "Tweedie":
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        self.scale = np.abs(y).mean() or 1.0
        loss: dict[str, Any] = {"objective": "l2"}
        if y.min() >= 0 and y.any():
            loss = {"objective": "tweedie", "tweedie_variance_power": self.ctx["params"].get("power", 1.4)}
        self.booster = boost(booster_table(X, self.ctx), y / self.scale, weight, self.ctx, **loss)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.scale * self.booster.predict(booster_table(X, self.ctx), num_threads=self.ctx["threads"])


def build(ctx: dict[str, Any]) -> Tweedie:
    return Tweedie(ctx)
