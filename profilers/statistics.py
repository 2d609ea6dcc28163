"""The few statistics that profiling needs. Importing SciPy would cost more than most profiles do."""

from __future__ import annotations

import numpy as np
import pandas as pd


def ramp(value: float, mild: float, severe: float) -> float:
    """A severity: 0.3 where a figure starts to matter, rising to 1."""
    return round(float(0.3 + 0.7 * np.clip((value - mild) / (severe - mild), 0, 1)), 2)


def skewness(values: np.ndarray) -> float:
    centred = values - values.mean()
    scale = np.abs(centred).max()
    if not scale:
        return 0.0
    centred = centred / scale
    squares = centred * centred
    return float((squares * centred).mean() / squares.mean() ** 1.5)


def ranks(values: np.ndarray) -> np.ndarray:
    """Average ranks between 0 and 1."""
    return pd.Series(values).rank(pct=True).to_numpy()


def distribution_gap(first: np.ndarray, second: np.ndarray) -> float:
    """The Kolmogorov-Smirnov distance; NaN counts as the highest value."""
    first, second = np.sort(first), np.sort(second)
    points = np.concatenate([first[:: 1 + len(first) // 200], second[:: 1 + len(second) // 200]])
    below = [np.searchsorted(values, points, side="right") / len(values) for values in (first, second)]
    return float(np.abs(below[0] - below[1]).max())


def neighbour_agreement(keys: np.ndarray, y: np.ndarray, classes: int) -> float:
    """How well one column predicts `y`: 0 is chance and 1 is perfectly. The rows must be in random order.

    Each row is predicted by its neighbour in the column's sort order. That finds any shape of relation,
    and a column that is unique in every row gains nothing by it.
    """
    steps = np.diff(y[np.argsort(keys, kind="stable")])
    if not classes:
        return float(1 - np.square(steps).mean() / (2 * y.var())) if y.var() else 0.0
    by_chance = len(steps) * (1 - np.square(np.bincount(y.astype(int)) / len(y)).sum())
    # Even a perfect column changes class once between each pair of classes.
    unavoidable = classes - 1
    if by_chance - unavoidable < 8:
        return 0.0
    return float(min(1, 1 - (np.count_nonzero(steps) - unavoidable) / (by_chance - unavoidable)))


def flag_effect(flag: np.ndarray, y: np.ndarray, classes: int) -> tuple[float, float]:
    """The correlation of a yes-or-no flag with `y` (for classes, Cramér's V), and its z-score."""
    if min(flag.sum(), (~flag).sum()) < 5 or not y.var():
        return 0.0, 0.0
    if not classes:
        correlation = abs(float(np.corrcoef(flag, y)[0, 1]))
        return correlation, correlation * len(y) ** 0.5
    total = np.bincount(y.astype(int))
    flagged = np.bincount(y[flag].astype(int), minlength=len(total))[total > 0]
    expected = total[total > 0] * flag.mean()
    chi2, freedom = (np.square(flagged - expected) / (expected * (1 - flag.mean()))).sum(), len(expected) - 1
    # Wilson and Hilferty's approximation of the chi-squared distribution.
    z = ((chi2 / freedom) ** (1 / 3) - 1 + 2 / (9 * freedom)) / (2 / (9 * freedom)) ** 0.5
    return float((chi2 / len(y)) ** 0.5), float(z)
