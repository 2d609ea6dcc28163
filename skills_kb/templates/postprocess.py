"""Keep predictions within the range of the training targets."""

from typing import Any

import numpy as np


class ClipToRange:
    def fit(self, predictions: np.ndarray, y: np.ndarray) -> None:
        # Only attributes that end in an underscore are kept, as JSON.
        self.low_, self.high_ = float(y.min()), float(y.max())

    def transform(self, predictions: np.ndarray) -> np.ndarray:
        return np.clip(predictions, self.low_, self.high_)


def build(ctx: dict[str, Any]) -> ClipToRange:
    return ClipToRange()
