"""One decision factor for each class, tuned for the metric."""

from typing import Any

import numpy as np


def decision_score(proba: np.ndarray, truth: np.ndarray, factors: np.ndarray, metric: str) -> float:
    """The metric if each row got its likeliest class after scaling. `truth` may be soft."""
    labels, classes = (proba * factors).argmax(axis=1), proba.shape[1]
    hits = np.bincount(labels, truth[np.arange(len(labels)), labels], classes)
    actual = truth.sum(axis=0) + 1e-9
    if metric == "macro_f1":
        return float(np.mean(2 * hits / (actual + np.bincount(labels, minlength=classes))))
    return float(np.mean(hits / actual) if metric == "balanced_accuracy" else hits.sum())


class ClassThresholds:
    def __init__(self, metric: str) -> None:
        self.metric = metric

    def fit(self, proba: np.ndarray, y: np.ndarray) -> "ClassThresholds":
        classes = proba.shape[1]
        step = 1 + len(y) * classes**2 // 2_000_000
        proba, y = proba[::step], y[::step]
        truth = (np.eye(classes)[y] + proba) / 2
        logs = np.zeros(classes)
        for reach in (2.5, 0.8, 0.25, 0.06):
            # A class with a handful of rows gives too little to tune on.
            for label in np.flatnonzero(np.bincount(y, minlength=classes) >= 5):
                # The smallest move comes first, so that it wins a tie.
                moves = sorted(np.linspace(-reach, reach, 11), key=abs)
                tried = [logs + move * np.eye(classes)[label] for move in moves]
                logs = max(tried, key=lambda t: decision_score(proba, truth, np.exp(t), self.metric))
        self.factors_ = np.exp(logs).round(4).tolist()
        return self

    def transform(self, proba: np.ndarray) -> np.ndarray:
        return proba * self.factors_


def build(ctx: dict[str, Any]) -> ClassThresholds:
    return ClassThresholds(ctx["metric"])
