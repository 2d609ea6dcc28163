"""Decide whether a trial's gain is real."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from prism.run.policy import Policy
from prism.trials.journal import Proposal, Trial, loss_of
from prism.validation.task import Gain, Task


@dataclass(frozen=True)
class Judge:
    """Measures a trial against the base pipeline and the ensemble as they were when it started."""

    task: Task
    base: Trial
    blend: np.ndarray
    policy: Policy = field(default_factory=Policy)

    @property
    def least(self) -> float:
        return self.task.least_gain(loss_of(self.base))

    def blend_gain(self, predictions: np.ndarray) -> Gain:
        """What mixing these predictions into the blend would gain."""
        current = self.blend[: len(predictions)]
        gains = [
            self.task.gain(current + share * (predictions - current), current)
            for share in self.policy.blend_shares
        ]
        return max(gains, key=lambda gain: gain.mean)

    def hopeless(self, proposal: Proposal, predictions: np.ndarray) -> bool:
        """A model, target or bundle that is worse alone may still pay in the blend. Nothing else may."""
        gains = [self.task.gain(predictions, self.base.predictions)]
        if proposal.stage in ("model", "target", None) or any(
            block.traits.bundle for block in proposal.changed
        ):
            gains.append(self.blend_gain(predictions))
        unseen = 1 - len(predictions) / len(self.blend)
        return all(gain.mean + self.policy.prune_errors * unseen * gain.error <= self.least for gain in gains)

    def winning(self, predictions: np.ndarray) -> bool:
        """Whether it clearly beats the base on the folds so far."""
        return self.is_clear(self.task.gain(predictions, self.base.predictions))

    def is_clear(self, gain: Gain) -> bool:
        return gain.exceeds(self.least, self.policy.keep_errors)

    def assess(self, trial: Trial) -> Trial:
        """The trial with its gains. `kept` here says only that it beats the base; the study then decides."""
        trial = replace(trial, parent=self.base.id)
        if trial.failed:
            return trial
        gain = self.task.gain(trial.predictions, self.base.predictions)
        effect = self.task.score_gain(trial.predictions, self.base.predictions)
        trial = replace(trial, gain=gain.mean, noise=gain.error, effect=effect.mean)
        if trial.status != "scored":
            return trial
        if trial.proposal.action == "first":
            wins = gain.mean > (-self.policy.presumed_errors * gain.error if trial.proposal.presumed else 0)
        else:
            wins = self.is_clear(gain) or (
                gain.mean >= 0 and effect.exceeds(0, self.policy.metric_only_errors)
            )
        mixed = self.blend_gain(trial.predictions)
        helps = mixed.exceeds(self.least, self.policy.blend_errors)
        return replace(trial, blend_gain=mixed.mean, kept=bool(wins), helped=bool(wins or helps))
