"""Map a bounded target to log odds and back."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

MARGIN = 0.02


class LogitTarget:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        natural = [top for top in (1, 100) if y.min() >= 0 and top / 2 < y.max() <= top]
        self.low, self.high = (0, natural[0]) if natural else (y.min(), y.max())
        share = (y - self.low) / (self.high - self.low or 1)
        return logit(MARGIN + (1 - 2 * MARGIN) * share)

    def inverse_transform(self, X: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        share = np.clip((expit(predictions) - MARGIN) / (1 - 2 * MARGIN), 0, 1)
        return self.low + share * (self.high - self.low)


def build(ctx: dict[str, Any]) -> LogitTarget:
    return LogitTarget(ctx)
