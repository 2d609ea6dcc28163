"""Fit on a signed root of the target."""

from typing import Any

import numpy as np
import pandas as pd


class PowerTarget:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.power = ctx["params"].get("power", 0.5)

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        roots = np.sign(y) * np.abs(y) ** self.power
        margin = np.ptp(roots) / 4
        self.limits = (roots.min() - margin if y.min() < 0 else 0), roots.max() + margin
        return roots

    def inverse_transform(self, X: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        roots = np.clip(predictions, *self.limits)
        return np.sign(roots) * np.abs(roots) ** (1 / self.power)


def build(ctx: dict[str, Any]) -> PowerTarget:
    return PowerTarget(ctx)
