"""One target's search problem: its rows, its folds, and how predictions are scored and compared."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from prism.validation.folds import Fold
from prism.validation.metrics import METRICS, Metric
from profilers.model import Target

# With few folds each is cut into parts, since the noise cannot be told from two or three differences.
LEAST_PAIRS = 10


class Gain(NamedTuple):
    """The mean of paired differences, and its standard error."""

    mean: float
    error: float

    def exceeds(self, least: float, errors: float) -> bool:
        return self.mean > least and self.mean > errors * self.error


@dataclass(frozen=True, eq=False)
class Task:
    """`X`, `y` and `weight` are the rows searched on, out of `total_rows`. Out-of-fold predictions are
    the folds' validation predictions end to end, and may stop after any fold. `floor` names the skill
    that is scored first; `fit_seconds` is the expected time of one gradient-boosting fit."""

    target: Target
    X: pd.DataFrame
    y: np.ndarray
    weight: np.ndarray | None
    folds: list[Fold]
    validation: str
    ctx: dict[str, Any]
    total_rows: int
    fit_seconds: float
    sampled: bool = False
    floor: str = "lightgbm"

    @property
    def name(self) -> str:
        return self.target.name

    @property
    def metric(self) -> Metric:
        return METRICS[self.target.metric]

    @property
    def classes(self) -> int:
        return self.ctx["n_classes"]

    @property
    def learnable(self) -> bool:
        return bool(self.folds) and self.X.shape[1] > 0 and bool(np.ptp(self.y))

    @cached_property
    def positions(self) -> np.ndarray:
        """The row of each out-of-fold prediction."""
        return np.concatenate([fold.valid for fold in self.folds])

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.cumsum([0, *(len(fold.valid) for fold in self.folds)])

    @cached_property
    def truth(self) -> np.ndarray:
        return self.y[self.positions]

    @cached_property
    def importance(self) -> np.ndarray:
        """The weight of each out-of-fold prediction."""
        return np.ones(len(self.positions)) if self.weight is None else self.weight[self.positions]

    def trivial(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The best constant prediction for these rows: class shares, or a centre that suits the metric."""
        y, weight = self.y[rows], None if self.weight is None else self.weight[rows]
        if self.classes:
            counts = np.bincount(y, weight, self.classes) + 1e-6
            return counts / counts.sum()
        if self.metric.name == "rmsle":
            return np.expm1(np.average(np.log1p(np.maximum(y, 0)), weights=weight))
        return np.median(y) if self.metric.name == "mae" else np.average(y, weights=weight)

    @cached_property
    def trivial_predictions(self) -> np.ndarray:
        return np.concatenate([np.repeat([self.trivial(f.train)], len(f.valid), axis=0) for f in self.folds])

    @cached_property
    def loss_scale(self) -> float:
        constant = np.repeat([self.trivial(self.positions)], len(self.positions), axis=0)
        return float(np.average(self.metric.loss(self.truth, constant), weights=self.importance)) or 1.0

    def row_losses(self, predictions: np.ndarray) -> np.ndarray:
        """Weighted, and scaled so that the best constant prediction averages 1."""
        rows = len(predictions)
        weights = self.importance[:rows] / (self.importance.mean() * self.loss_scale)
        return self.metric.loss(self.truth[:rows], predictions) * weights

    def loss(self, predictions: np.ndarray) -> float:
        return float(self.row_losses(predictions).mean())

    def score(self, predictions: np.ndarray, rows: np.ndarray | slice | None = None) -> float:
        """The metric, pooled over all the predictions or over some of them."""
        rows = slice(len(predictions)) if rows is None else rows
        return self.metric.score(self.truth[rows], predictions[rows], self.importance[rows])

    def parts(self, predictions: np.ndarray, least: int = 1) -> list[np.ndarray]:
        """The scored folds, cut further if there are fewer than `least`."""
        bounds = self.bounds[self.bounds <= len(predictions)]
        cuts = -(-least // (len(bounds) - 1))
        folds = np.split(np.arange(len(predictions)), bounds[1:-1])
        return [part for fold in folds for part in np.array_split(fold, cuts) if len(part)]

    def fold_scores(self, predictions: np.ndarray) -> list[float]:
        return [self.score(predictions, part) for part in self.parts(predictions, least=3)]

    def gain(self, new: np.ndarray, old: np.ndarray) -> Gain:
        """By how much the loss fell, paired fold by fold over the folds that `new` has."""
        fell = self.row_losses(old[: len(new)]) - self.row_losses(new)
        return self.paired(
            float(fell.mean()), [fell[part].mean() for part in self.parts(new, LEAST_PAIRS)], new
        )

    def score_gain(self, new: np.ndarray, old: np.ndarray) -> Gain:
        """The same for the metric itself; positive is better."""
        rose = [self.score(new, part) - self.score(old, part) for part in self.parts(new, least=5)]
        return self.paired(self.metric.sign * (self.score(new) - self.score(old[: len(new)])), rose, new)

    def paired(self, mean: float, differences: list[float], predictions: np.ndarray) -> Gain:
        if len(differences) < 2:
            return Gain(mean, abs(mean))
        # Repeated folds score the same rows again, which is no new evidence about those rows.
        repeats = len(predictions) / len(np.unique(self.positions[: len(predictions)]))
        return Gain(mean, float(np.std(differences, ddof=1) * np.sqrt(repeats / len(differences))))

    def least_gain(self, loss: float) -> float:
        """A fall in the loss that is too small to matter, however certain it is."""
        bounded = self.metric.higher_is_better
        return max(0.002 * loss, 5e-5 if bounded else 1e-12)
