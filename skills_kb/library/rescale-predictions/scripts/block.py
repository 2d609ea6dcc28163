"""A linear correction, moved from the identity only as far as the evidence goes."""

from typing import Any

import numpy as np


def believed(estimate: float, variance: float) -> float:
    """An estimate within one standard error of zero counts as zero."""
    return estimate * max(0.0, 1 - variance / estimate**2) if estimate else 0.0


class Rescale:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit(self, predictions: np.ndarray, y: np.ndarray) -> "Rescale":
        centred, error = predictions - predictions.mean(), y - predictions
        spread = centred @ centred or 1.0
        stretch = believed(centred @ error / spread, ((centred * error) ** 2).sum() / spread**2)
        self.slope_ = max(0.0, 1 + stretch)
        self.offset_ = believed(error.mean(), error.var() / len(y)) + (1 - self.slope_) * predictions.mean()
        return self

    def transform(self, predictions: np.ndarray) -> np.ndarray:
        return self.slope_ * predictions + self.offset_


def build(ctx: dict[str, Any]) -> Rescale:
    return Rescale(ctx)
