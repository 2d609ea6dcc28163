"""Class factors that maximise the macro-F1 which the probabilities themselves lead one to expect."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

LEAST_ROWS = 10
MOST_CELLS = 3_000_000


def logarithms(proba: np.ndarray) -> np.ndarray:
    """The floor keeps a few overconfident mistakes from deciding the calibration."""
    return np.log(proba + 0.002 / proba.shape[1])


def calibration(logs: np.ndarray, y: np.ndarray) -> np.ndarray:
    """An offset for each class, then one slope; each leaves the identity only as the evidence grows."""
    truth, identity = np.eye(logs.shape[1])[y], np.r_[np.zeros(logs.shape[1]), 1.0]
    firmness = np.r_[np.full(logs.shape[1], 2.0), 8.0]

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        fitted, moved = log_softmax(values[-1] * logs + values[:-1], axis=1), values - identity
        error = np.exp(fitted) - truth
        gradient = np.r_[error.sum(axis=0), (error * logs).sum()] + firmness * moved
        return 0.5 * firmness @ moved**2 - (truth * fitted).sum(), gradient

    bounds = [(None, None)] * logs.shape[1] + [(0.05, 3)]
    return minimize(loss, identity, jac=True, bounds=bounds, options={"maxiter": 40}).x


def best_shift(scores: np.ndarray, chances: np.ndarray, label: int) -> float:
    """What to add to one class's scores. Every cut through the rows is tried, the likeliest first."""
    others = np.where(np.arange(scores.shape[1]) == label, -np.inf, scores)
    needed = others.max(axis=1) - scores[:, label]
    order = np.argsort(needed, kind="stable")
    needed, chances, rival = needed[order], chances[order], others.argmax(axis=1)[order]
    before = np.eye(scores.shape[1])[rival]
    moves = np.eye(scores.shape[1])[label] - before
    counts = np.vstack([before.sum(axis=0), moves]).cumsum(axis=0)
    hits = np.vstack([(before * chances).sum(axis=0), moves * chances]).cumsum(axis=0)
    # A class counts in the mean if it occurs or is predicted, so guessing a very rare one has a price.
    counted = np.where(counts > 0, 1.0, 1 - np.prod(1 - chances, axis=0)).sum(axis=1)
    expected = (2 * hits / (counts + chances.sum(axis=0))).sum(axis=1) / counted
    low, high = np.r_[-np.inf, needed], np.r_[needed, np.inf]
    cut = np.argmax(np.where(high - low > 1e-6, expected, -1))
    margin = min((high[cut] - low[cut]) / 2, 0.05)
    return float(np.clip(0, low[cut] + margin, high[cut] - margin))


class ExpectedF1:
    def fit(self, proba: np.ndarray, y: np.ndarray) -> "ExpectedF1":
        self.calibration_ = calibration(logarithms(proba), y).round(4).tolist()
        self.factors_ = np.exp(self.calibration_[:-1]).tolist()
        return self.adapt(proba)

    def adapt(self, proba: np.ndarray) -> "ExpectedF1":
        """Needs no labels, so it is done again on the final model's probabilities for the rows to predict."""
        classes = proba.shape[1]
        proba = proba[:: 1 + len(proba) * classes**2 // (10 * MOST_CELLS) + proba.size // MOST_CELLS]
        if len(proba) < LEAST_ROWS or classes < 2:
            return self
        chances = softmax(self.calibration_[-1] * logarithms(proba) + self.calibration_[:-1], axis=1)
        scores, shifts = np.log(proba + 1e-12), np.log(self.factors_)
        for _ in range(4 if classes < 20 else 1):
            for label in range(classes):
                shifts[label] += best_shift(scores + shifts, chances, label)
        self.factors_ = [float(f"{factor:.8g}") for factor in np.exp(shifts)]
        return self

    def transform(self, proba: np.ndarray) -> np.ndarray:
        return proba * self.factors_


def build(ctx: dict[str, Any]) -> ExpectedF1:
    return ExpectedF1()
