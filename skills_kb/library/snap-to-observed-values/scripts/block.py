"""Move each prediction to the nearest value that the target takes."""

from typing import Any

import numpy as np


class SnapToObserved:
    def fit(self, predictions: np.ndarray, y: np.ndarray) -> "SnapToObserved":
        seen = np.unique(y)
        self.values_ = seen.tolist() if len(seen) <= 200 else []
        return self

    def transform(self, predictions: np.ndarray) -> np.ndarray:
        if not self.values_:
            return predictions
        seen = np.array(self.values_)
        return seen[np.searchsorted((seen[1:] + seen[:-1]) / 2, predictions)]


def build(ctx: dict[str, Any]) -> SnapToObserved:
    return SnapToObserved()
