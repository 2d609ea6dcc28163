"""Greedy ensemble selection on out-of-fold predictions. It fits nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from prism.ensemble.tempered import tempered
from prism.trials.journal import Trial, loss_of
from prism.validation.metrics import brier_loss, squared_error
from prism.validation.task import Task

STEPS = 20
MOST_MEMBERS = 7
LEAST_WEIGHT = 0.05
MOST_CANDIDATES = 25
BAGS = 30
ROWS_WORTH_BAGGING = 5000
LARGEST_ROW_SHARE = 0.05


class Blend(NamedTuple):
    """Members by falling weight."""

    trials: tuple[Trial, ...]
    weights: tuple[float, ...]
    predictions: np.ndarray

    def weight_of(self, trial: Trial) -> float:
        return next((w for t, w in zip(self.trials, self.weights, strict=True) if t.id == trial.id), 0.0)


def blend(task: Task, scored: Sequence[Trial]) -> Blend:
    forecast = bool(task.ctx["series"])
    trials = sorted(scored, key=loss_of)[: None if forecast else MOST_CANDIDATES]
    weights = select(task, trials)
    if forecast:
        weights = tempered(task, trials, weights)
    # Each member must be fitted again, so one that hardly counts is not worth its time.
    keep = [i for i in np.argsort(-weights, kind="stable")[:MOST_MEMBERS] if weights[i] >= LEAST_WEIGHT]
    if len(keep) < np.count_nonzero(weights):
        keep = keep or [weights.argmax()]
        trials = [trials[i] for i in keep]
        weights = weights[keep] / weights[keep].sum() if forecast else select(task, trials)
    order = [i for i in np.argsort(-weights, kind="stable") if weights[i] >= LEAST_WEIGHT]
    shares = tuple(round(float(weights[i] / weights[order].sum()), 3) for i in order)
    members = tuple(trials[i] for i in order)
    return Blend(members, shares, np.average([t.predictions for t in members], axis=0, weights=shares))


def select(task: Task, trials: Sequence[Trial]) -> np.ndarray:
    stack = np.array([trial.predictions for trial in trials])
    if task.metric.loss not in (brier_loss, squared_error):

        def losses(counts: np.ndarray) -> np.ndarray:
            total = np.tensordot(counts, stack, 1)
            return np.array([task.loss((total + one) / (counts.sum() + 1)) for one in stack])

        return greedy(losses, len(trials))

    # A squared loss of any blend follows from the errors' inner products, which makes bagging cheap.
    # Averaging the selection over resampled rows keeps a small table's noise from picking one winner.
    if task.classes:
        stack[:, np.arange(len(task.truth)), task.truth] -= 1
    else:
        stack = (stack - task.truth)[:, :, None]
    rng, rows = np.random.default_rng(0), len(task.y)
    bags = rng.exponential(size=(BAGS, rows)) if rows < ROWS_WORTH_BAGGING else np.ones((1, rows))
    importance = task.importance
    if not (task.classes or task.ctx["series"]):
        importance = importance * restraint(importance * np.median(stack[:, :, 0] ** 2, axis=0))
    selections = []
    for bag in bags:
        errors = (stack * np.sqrt(bag[task.positions] * importance)[:, None]).reshape(len(trials), -1)
        selections.append(greedy(squared_losses(errors @ errors.T), len(trials)))
    return np.mean(selections, axis=0)


def restraint(losses: np.ndarray) -> np.ndarray:
    """Row weights under which no row has much of the loss. Else one outlier would choose the blend."""
    share, cap = max(LARGEST_ROW_SHARE, 10 / len(losses)), losses.sum()
    for _ in range(10):
        cap = share * np.minimum(losses, cap).sum()
    return np.where(losses > cap, cap / np.maximum(losses, 1e-300), 1.0) if cap else np.ones(len(losses))


def squared_losses(products: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    own = np.diag(products)
    return lambda counts: (counts @ products @ counts + 2 * products @ counts + own) / (counts.sum() + 1) ** 2


def greedy(losses_after_adding: Callable[[np.ndarray], np.ndarray], size: int) -> np.ndarray:
    """Add, with replacement, the member that lowers the loss most; return the best mix met."""
    counts = np.zeros(size)
    best, lowest = counts, np.inf
    for _ in range(STEPS):
        losses = losses_after_adding(counts)
        counts = counts + np.eye(size)[losses.argmin()]
        if losses.min() < lowest:
            best, lowest = counts, losses.min()
    return best / best.sum()
