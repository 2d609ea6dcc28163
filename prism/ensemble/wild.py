"""Find a member whose predictions for the new rows are unlike anything that it did in validation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prism.validation.task import Task

# Distances are losses against what the other pipelines predict, as shares of a constant prediction's loss.
# A member is wild if it is this far from them, and this many times further than validation would explain.
FAR = 0.5
TIMES_FURTHER = 10
# One with this share of the others' loss in validation may be the only one that extrapolates well, so it
# must be this far.
FAR_BETTER = 0.25
ABSURD = 50


class Behaviour(NamedTuple):
    """One pipeline's predictions, out of fold and for the new rows."""

    out_of_fold: np.ndarray
    new: np.ndarray


def wildest(task: Task, members: Sequence[Behaviour], baseline: Behaviour | None) -> int | None:
    """The position of the member to leave out, if there is one. The baseline is a witness, not a suspect."""
    voters = [*members, *([baseline] if baseline else [])]
    if len(voters) < 2:
        return None
    rows = min(len(voter.out_of_fold) for voter in voters)
    old = np.array([voter.out_of_fold[:rows] for voter in voters])
    new = np.array([voter.new for voter in voters])
    losses = np.array([task.loss(predictions) for predictions in old])
    before, after = distances(task, old), distances(task, new)
    bars = [
        ABSURD if loss < FAR_BETTER * np.delete(losses, n).min() else FAR for n, loss in enumerate(losses)
    ]
    ratios = np.where(after > bars, after / (before + losses + 1e-12), 0)[: len(members)]
    return int(ratios.argmax()) if ratios.max() > TIMES_FURTHER else None


def distances(task: Task, predictions: np.ndarray) -> np.ndarray:
    """From each row's median prediction. With an even number the constant votes too, so that one wild
    prediction can never be part of the median."""
    constant = np.broadcast_to(task.trivial(), (1 - len(predictions) % 2, *predictions.shape[1:]))
    median = np.median(np.concatenate([predictions, constant]), axis=0)
    if task.classes:
        return np.square(predictions - median).sum(axis=2).mean(axis=1) / (
            1 - np.square(task.trivial()).sum()
        )
    return np.array([task.metric.loss(median, one).mean() for one in predictions]) / task.loss_scale
