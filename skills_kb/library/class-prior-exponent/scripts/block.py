"""Favour rare classes by one tuned exponent on the class shares."""

from typing import Any

import numpy as np


class PriorExponent:
    def __init__(self, metric: str) -> None:
        self.metric = metric

    def fit(self, proba: np.ndarray, y: np.ndarray) -> "PriorExponent":
        classes = proba.shape[1]
        actual = np.bincount(y, minlength=classes)
        shares, exponents = (actual + 1) / (len(y) + classes), np.linspace(0, 1.2, 49)
        scores = []
        for exponent in exponents:
            labels = (proba / shares**exponent).argmax(axis=1)
            hits = np.bincount(y[labels == y], minlength=classes)
            predicted = np.bincount(labels, minlength=classes) if self.metric == "macro_f1" else actual
            scores.append(np.mean(2 * hits / np.maximum(actual + predicted, 1)))
        # Averaging the near-best exponents is steadier than taking the peak of a jagged curve.
        closeness = np.exp((np.array(scores) - max(scores)) * 8 * np.sqrt(len(y)))
        self.factors_ = (shares ** -np.average(exponents, weights=closeness)).round(4).tolist()
        return self

    def transform(self, proba: np.ndarray) -> np.ndarray:
        return proba * self.factors_


def build(ctx: dict[str, Any]) -> PriorExponent:
    return PriorExponent(ctx["metric"])
