"""Keep predictions within the range of the training targets."""

from typing import Any

import numpy as np


class Clip:
    def fit(self, predictions: np.ndarray, y: np.ndarray) -> "Clip":
        self.low_, self.high_ = float(y.min()), float(y.max())
        return self

    def transform(self, predictions: np.ndarray) -> np.ndarray:
        return np.clip(predictions, self.low_, self.high_)


def build(ctx: dict[str, Any]) -> Clip:
    return Clip()
