"""How much of an ensemble's validation score is the luck of having been chosen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prism.ensemble.members import blend
from prism.trials.journal import Trial
from prism.validation.folds import Fold
from prism.validation.task import Task

PARTS = 5


def optimism(task: Task, scored: Sequence[Trial]) -> float:
    """By how much the score falls when each part of the rows is predicted by an ensemble that was chosen on
    the other parts, from all the trials. It grows with the number of trials, and with their noise."""
    if len(scored) < 2:
        return 0.0
    chosen = blend(task, scored).predictions
    assert chosen is not None
    honest = chosen.copy()
    for fold in task.splitter.inner(task.positions, PARTS):
        others = np.isin(np.arange(len(chosen)), fold.valid, invert=True)
        ensemble = blend(*restricted(task, scored, others))
        members = [trial.predictions[fold.valid] for trial in ensemble.among(scored)]
        honest[fold.valid] = np.average(members, axis=0, weights=[m.weight for m in ensemble.members])
    return max(0.0, task.metric.sign * (task.score(chosen) - task.score(honest)))


def restricted(task: Task, trials: Sequence[Trial], kept: np.ndarray) -> tuple[Task, list[Trial]]:
    """The task and its trials as if only these out-of-fold predictions had been made."""
    masks = np.split(kept, task.bounds[1:-1])
    folds = [Fold(fold.train, fold.valid[mask]) for fold, mask in zip(task.folds, masks, strict=True)]
    task = replace(task, split=replace(task.split, folds=[fold for fold in folds if len(fold.valid)]))
    cut = [trial.predictions[kept] for trial in trials]
    return task, [replace(t, predictions=p, loss=task.loss(p)) for t, p in zip(trials, cut, strict=True)]
