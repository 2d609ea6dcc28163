"""The task: one target's rows and folds, and how predictions of them are scored and compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from prism.validation.folds import Fold, Split
from prism.validation.metrics import Metric
from prism.validation.scorers import perfect, positive_class
from prism.validation.splitters import Splitter
from profilers.model import Target

# With few folds each is cut into parts, since the noise cannot be told from two or three differences.
LEAST_PAIRS = 10
# The loss of predictions on which the user's metric is undefined; the best constant's is 1.
UNDEFINED_LOSS = 1e6


class Gain(NamedTuple):
    """The mean of paired differences, and its standard error."""

    mean: float
    error: float

    def exceeds(self, least: float, errors: float) -> bool:
        return self.mean > least and self.mean > errors * self.error


class Candidate(NamedTuple):
    """A scored trial as an ensembler sees it. Its model is the `baseline` for those shapes of task."""

    trial: int
    predictions: np.ndarray
    model: str
    baseline: tuple[str, ...]
    pretrained: bool = False


class Ensembler(Protocol):
    """Decides how far a task's out-of-fold predictions are believed when trials are combined."""

    def weights(self, task: Task, candidates: Sequence[Candidate]) -> np.ndarray:
        """A weight for each candidate, or zero to leave it out. The candidates come best first."""
        ...

    def accepts(self, task: Task, after: np.ndarray, before: np.ndarray) -> bool:
        """Whether a postprocess block's change to the out-of-fold predictions is a real gain."""
        ...


@dataclass(frozen=True, eq=False)
class Task:
    """One target to predict: its rows, and how predictions of them are held out, scored and combined.

    `X`, `y` and `weight` are the rows searched on, out of `total_rows`. Out-of-fold predictions are the
    folds' validation predictions end to end, and may stop after any fold. `ctx` is what every block is
    told. `shape` decides which skill is the baseline, and `fit_seconds` is the expected time of one
    gradient-boosting fit. `units` order the rows for blocks' inner splits, and `identifiers` are their
    columns that could name groups but are no features. The last `given_rows` come from a
    validation file, and are never learned from. `reason` says why the splitter was chosen. `origins` gives
    each searched row's position in the dataset. `related` holds the links and the related tables.
    In a forecast, `series` numbers each row's series and `scales` holds each series' naive error. `emphasis`
    weighs rows when they are scored, and never in a fit.
    """

    target: Target
    metric: Metric
    splitter: Splitter
    split: Split
    ensembler: Ensembler
    X: pd.DataFrame
    y: np.ndarray
    weight: np.ndarray | None
    total_rows: int
    ctx: dict[str, Any] = field(default_factory=dict)
    shape: str = "table"
    fit_seconds: float = 0.0
    units: np.ndarray | None = None
    identifiers: pd.DataFrame | None = None
    given_rows: int = 0
    reason: str = ""
    origins: np.ndarray | None = None
    related: dict[str, Any] | None = None
    series: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=int))
    scales: np.ndarray = field(default_factory=lambda: np.zeros(0))
    emphasis: np.ndarray | None = None

    @property
    def name(self) -> str:
        return self.target.name

    @property
    def classes(self) -> int:
        return len(self.target.classes)

    @cached_property
    def positive(self) -> int:
        """Of two classes, the one that a threshold flags."""
        return positive_class(self.target.classes, self.y[: self.searched_rows])

    @property
    def folds(self) -> list[Fold]:
        return self.split.folds

    @property
    def validation(self) -> str:
        return self.split.description

    @property
    def searched_rows(self) -> int:
        return len(self.y) - self.given_rows

    @property
    def sampled(self) -> bool:
        return self.searched_rows < self.total_rows

    @property
    def learnable(self) -> bool:
        return bool(self.folds) and self.X.shape[1] > 0 and bool(np.ptp(self.y))

    @cached_property
    def distinct_texts(self) -> int:
        return int(self.X[self.X.columns.intersection(self.ctx["text"])].nunique().sum())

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
    def row_weights(self) -> np.ndarray:
        """The weight of each out-of-fold prediction."""
        return np.ones(len(self.positions)) if self.weight is None else self.weight[self.positions]

    @cached_property
    def scoring_weights(self) -> np.ndarray:
        """The same, as the metric weighs them."""
        return self.row_weights * (1 if self.emphasis is None else self.emphasis[self.positions])

    def trivial(self, rows: np.ndarray | slice | None = None) -> np.ndarray:
        """The best constant prediction for these rows: class shares, or a centre that suits the metric."""
        rows = slice(self.searched_rows) if rows is None else rows
        y, weight = self.y[rows], None if self.weight is None else self.weight[rows]
        if self.classes:
            counts = np.bincount(y, weight, self.classes) + 1e-6
            return counts / counts.sum()
        return np.asarray(self.metric.constant(y, weight))

    @cached_property
    def trivial_predictions(self) -> np.ndarray:
        # A constant for each fold would rank the folds' rows against each other.
        known = [self.folds[0].train if self.metric.ranks else fold.train for fold in self.folds]
        constants = [self.trivial(rows) for rows in known]
        return np.repeat(constants, np.diff(self.bounds), axis=0)

    @cached_property
    def loss_scale(self) -> float:
        constant = np.repeat([self.trivial(self.positions)], len(self.positions), axis=0)
        return float(np.average(self.metric.loss(self.truth, constant), weights=self.scoring_weights)) or 1.0

    def row_losses(self, predictions: np.ndarray) -> np.ndarray:
        """Weighted, and scaled so that the best constant prediction averages 1."""
        rows = len(predictions)
        weights = self.scoring_weights[:rows] / (self.scoring_weights.mean() * self.loss_scale)
        return self.metric.loss(self.truth[:rows], predictions) * weights

    @cached_property
    def score_scale(self) -> tuple[float, float]:
        """The score of perfect predictions, and how far below it the best constant's is."""
        best = self.score(perfect(self.truth, self.classes))
        return best, float(np.nan_to_num(abs(best - self.score(self.trivial_predictions)))) or 1.0

    def loss(self, predictions: np.ndarray) -> float:
        if self.metric.steers:
            best, scale = self.score_scale
            short = self.metric.sign * (best - self.score(predictions)) / scale
            return short if np.isfinite(short) else UNDEFINED_LOSS
        return float(self.row_losses(predictions).mean())

    def score(self, predictions: np.ndarray, rows: np.ndarray | slice | None = None) -> float:
        """The metric, pooled over all the predictions or over some of them."""
        rows = slice(len(predictions)) if rows is None else rows
        return self.metric.score(self.truth[rows], predictions[rows], self.scoring_weights[rows])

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
        if self.metric.steers:
            return Gain(*(figure / self.score_scale[1] for figure in self.score_gain(new, old)))
        fell = self.row_losses(old[: len(new)]) - self.row_losses(new)
        return self.paired(
            float(fell.mean()), [fell[part].mean() for part in self.parts(new, LEAST_PAIRS)], new
        )

    def score_gain(self, new: np.ndarray, old: np.ndarray) -> Gain:
        """The same for the metric itself; positive is better."""
        rose = [self.score(new, part) - self.score(old, part) for part in self.parts(new, least=5)]
        return self.paired(self.metric.sign * (self.score(new) - self.score(old[: len(new)])), rose, new)

    def paired(self, mean: float, differences: list[float], predictions: np.ndarray) -> Gain:
        differences = [each for each in differences if np.isfinite(each)]
        if len(differences) < 2:
            return Gain(mean, abs(mean))
        # Repeated folds score the same rows again, which is no new evidence about those rows.
        repeats = len(predictions) / len(np.unique(self.positions[: len(predictions)]))
        return Gain(mean, float(np.std(differences, ddof=1) * np.sqrt(repeats / len(differences))))

    def least_gain(self, loss: float) -> float:
        """A fall in the loss that is too small to matter, however certain it is."""
        bounded = self.metric.higher_is_better
        return max(0.002 * loss, 5e-5 if bounded else 1e-12)
