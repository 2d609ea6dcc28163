"""Greedy ensemble selection on out-of-fold predictions. It fits nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from prism.validation.metrics import brier_loss, squared_error
from prism.validation.task import Candidate, Task

STEPS = 20
MOST_MEMBERS = 7
LEAST_WEIGHT = 0.05
BEST_CANDIDATES, MOST_CANDIDATES = 10, 25
BAGS = 30
# A prime, so that no part is one hour of the day or one day of the week.
PARTS = 61
LARGEST_ROW_SHARE = 0.05
# A gain from a single row equals its own standard error, so a postprocess block needs a little more.
ADJUST_ERRORS = 1.1


class Greedy:
    """The ensembler for rows whose errors are independent, so that weights can be fitted to them."""

    def weights(self, task: Task, candidates: Sequence[Candidate]) -> np.ndarray:
        stack = np.array([candidate.predictions for candidate in candidates])
        return merged(stack, select(task, stack, robust=not task.classes))

    def accepts(self, task: Task, after: np.ndarray, before: np.ndarray) -> bool:
        # Within its own part an outlier hardly moves R², so only the loss shows how uncertain its gain is.
        steady = bool(task.classes) or task.gain(after, before).exceeds(0, ADJUST_ERRORS)
        return steady and task.score_gain(after, before).exceeds(
            1e-5 * abs(task.score(before)), ADJUST_ERRORS
        )


def merged(stack: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each member must be fitted again, so there are few. One that leaves hands its weight to the member most
    like it, since a kind of model whose weight is spread over many variants would otherwise be lost."""
    members = np.flatnonzero(weights)
    shares, flat = weights[members], stack[members].reshape(len(members), -1)
    products = (away := flat - shares @ flat) @ away.T
    apart = np.diag(products) + np.diag(products)[:, None] - 2 * products
    np.fill_diagonal(apart, np.inf)
    while (count := np.count_nonzero(shares)) > 1:
        staying = np.flatnonzero(shares)
        spare = staying if count > MOST_MEMBERS else staying[shares[staying] < LEAST_WEIGHT]
        if not len(spare):
            break
        changes = shares[spare, None] ** 2 * apart[np.ix_(spare, staying)]
        leaver, heir = np.unravel_index(changes.argmin(), changes.shape)
        shares[staying[heir]] += shares[spare[leaver]]
        shares[spare[leaver]] = 0
    return np.bincount(members, shares, len(weights))


def select(task: Task, stack: np.ndarray, *, robust: bool) -> np.ndarray:
    """Weights for these predictions, which come best first."""
    weights = squared_selection(task, stack, robust=robust)
    if task.metric.loss in (brier_loss, squared_error):
        return weights
    # Any other loss is slow to compute. It chooses among the best alone and those that a squared one chose.
    weights[:BEST_CANDIDATES] = 1
    some = np.sort(np.argsort(-weights, kind="stable")[:MOST_CANDIDATES])
    shortlist = stack[some]

    def losses(counts: np.ndarray) -> np.ndarray:
        total = np.tensordot(counts, shortlist, 1)
        return np.array([task.loss((total + one) / (counts.sum() + 1)) for one in shortlist])

    return np.bincount(some, greedy(losses, len(some)), len(stack))


def squared_selection(task: Task, stack: np.ndarray, *, robust: bool) -> np.ndarray:
    """The mean of selections on resampled parts of the rows, so that noise does not pick one winner. That is
    cheap, since the squared loss of any blend follows from the errors' inner products. If `robust`, no single
    row can choose the weights."""
    errors = stack - np.eye(task.classes)[task.truth] if task.classes else (stack - task.truth)[:, :, None]
    row_weights = task.scoring_weights
    if robust:
        row_weights = row_weights * outlier_weights(row_weights * np.median(errors[:, :, 0] ** 2, axis=0))
    errors *= np.sqrt(row_weights)[:, None]
    parts = (errors[:, task.positions % PARTS == n].reshape(len(stack), -1) for n in range(PARTS))
    products = np.array([part @ part.T for part in parts])
    bags = np.tensordot(np.random.default_rng(0).exponential(size=(BAGS, PARTS)), products, 1)
    return np.mean([greedy(squared_losses(bag), len(stack)) for bag in bags], axis=0)


def outlier_weights(losses: np.ndarray) -> np.ndarray:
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
