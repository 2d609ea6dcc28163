"""A target's ensemble: its members, their weights, and the postprocessing after them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from prism.trials.journal import Trial
from prism.trials.pipeline import Block, Pipeline, digest
from prism.validation.task import Candidate, Task


class Member(NamedTuple):
    """A pipeline's place in an ensemble. `rows` is None if it is fitted on all rows. Its model is the mean
    of `fits` fits, each with its own seed."""

    pipeline: Pipeline
    weight: float
    threads: int = 1
    rows: int | None = None
    trial: int | None = None
    fits: int = 1

    @property
    def key(self) -> str:
        return digest(self.pipeline.key, self.threads, self.rows, *[self.fits] * (self.fits > 1))


@dataclass(frozen=True, eq=False)
class Ensemble:
    """What predicts one target: members by falling weight, or the best constant if it has none.

    `predictions` are out of fold, postprocessing included; once that has been tried, `unadjusted` holds them
    without it. `adjustments` are the postprocess blocks, each with what it learned, and `trials` are all the
    postprocess blocks that were tried. `optimism` is the part of its validation score that comes from having
    been chosen on the same rows. A `stack`'s slopes and level combine the members in place of their weights.
    """

    task: Task
    members: tuple[Member, ...] = ()
    predictions: np.ndarray | None = None
    adjustments: tuple[tuple[Block, dict[str, Any]], ...] = ()
    trials: tuple[Trial, ...] = ()
    optimism: float = 0.0
    unadjusted: np.ndarray | None = None
    stack: dict[str, Any] | None = None

    def estimate(self, predictions: np.ndarray) -> float:
        """The score to expect on new rows, given its out-of-fold predictions."""
        return self.task.score(predictions) - self.task.metric.sign * self.optimism

    @property
    def readjusting_seconds(self) -> float:
        """If a member's final fit fails, the postprocess blocks are tried again on the blend of the rest."""
        return sum(trial.seconds for trial in self.trials if trial.kept) if len(self.members) > 1 else 0.0

    def weight_of(self, trial: Trial) -> float:
        return sum(member.weight for member in self.members if member.trial == trial.id)

    def among(self, trials: Sequence[Trial]) -> list[Trial]:
        """The members' own trials, in the members' order."""
        return [trial for member in self.members for trial in trials if trial.id == member.trial]


def blend(task: Task, scored: Sequence[Trial]) -> Ensemble:
    """The ensemble that the task's ensembler makes of these trials. It fits nothing."""
    trials = sorted(scored, key=lambda trial: trial.loss or 0.0)
    weights = task.ensembler.weights(task, [candidate(task, trial) for trial in trials])
    order = [n for n in np.argsort(-weights, kind="stable") if weights[n]]
    return weighted(task, [trials[n] for n in order], weights[order].tolist())


def candidate(task: Task, trial: Trial) -> Candidate:
    model = trial.pipeline.model
    shapes = (*model.traits.baseline, *([task.shape] if trial.proposal.action == "floor" else []))
    return Candidate(trial.id, trial.predictions, model.name, shapes, bool(model.traits.pretrained))


def weighted(task: Task, trials: Sequence[Trial], weights: Sequence[float]) -> Ensemble:
    """The weights are rounded as the script states them."""
    shares = [round(weight / sum(weights), 3) for weight in weights]
    members = (Member(t.pipeline, share, trial=t.id) for t, share in zip(trials, shares, strict=True))
    return Ensemble(task, tuple(members), np.average([t.predictions for t in trials], axis=0, weights=shares))
