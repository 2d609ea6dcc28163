"""Temperature scaling with an offset for each class."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

FLOOR = 1e-6


class Calibration:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit(self, proba: np.ndarray, y: np.ndarray) -> "Calibration":
        logs, truth = np.log(proba + FLOOR), np.eye(proba.shape[1])[y]

        def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
            """The penalty holds the slope near 1 and the offsets near 0 when rows are few."""
            fitted = log_softmax((1 + change[0]) * logs + change[1:], axis=1)
            error = np.exp(fitted) - truth
            gradient = np.r_[(error * logs).sum(), error.sum(axis=0)] + 4 * change
            return 2 * change @ change - (truth * fitted).sum(), gradient

        change = minimize(loss, np.zeros(1 + proba.shape[1]), jac=True, method="L-BFGS-B").x
        self.slope_, self.offsets_ = round(max(1 + change[0], 0.0), 4), change[1:].round(4).tolist()
        return self

    def transform(self, proba: np.ndarray) -> np.ndarray:
        return softmax(self.slope_ * np.log(proba + FLOOR) + self.offsets_, axis=1)


def build(ctx: dict[str, Any]) -> Calibration:
    return Calibration(ctx)
