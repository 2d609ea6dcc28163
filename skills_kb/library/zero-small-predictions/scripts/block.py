"""Zero the predictions below the cut-off that has the least out-of-fold error."""

from typing import Any

import numpy as np


class ZeroSmall:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit(self, predictions: np.ndarray, y: np.ndarray) -> "ZeroSmall":
        order = np.argsort(predictions, kind="stable")
        ranked, guess, truth = predictions[order], predictions[order], y[order]
        if self.ctx["metric"] == "rmsle":
            guess, truth = np.log1p(np.maximum(guess, 0)), np.log1p(np.maximum(truth, 0))
        power = 1 if self.ctx["metric"] == "mae" else 2
        saved = np.cumsum(np.abs(truth - guess) ** power - np.abs(truth) ** power)
        saved[:-1][np.diff(ranked) == 0] = 0  # A cut-off cannot part equal predictions.
        self.cutoff_ = float(ranked[saved.argmax()]) if saved.max() > 0 else None
        return self

    def transform(self, predictions: np.ndarray) -> np.ndarray:
        return predictions if self.cutoff_ is None else np.where(predictions <= self.cutoff_, 0, predictions)


def build(ctx: dict[str, Any]) -> ZeroSmall:
    return ZeroSmall(ctx)
