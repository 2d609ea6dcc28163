"""Deliver no more members than the user allows, nor more than the evidence asks for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from prism.validation.task import Candidate, Ensembler, Task

# A larger blend only ties a smaller one if its gain is both within this many standard errors and below this
# share of the loss. On a small table nearly every gain is within the noise, and most are still real.
TIE_ERRORS = 1.0
TIE_SHARE = 0.001


@dataclass(frozen=True)
class Sparing:
    """Another ensembler, held to `most` members. On a table, the fewest that tie its blend replace it."""

    ensembler: Ensembler
    most: int | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "ensembler"), name)

    def weights(self, task: Task, candidates: Sequence[Candidate]) -> np.ndarray:
        weights = self.ensembler.weights(task, candidates)
        ranked = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        options = [
            np.where(np.isin(np.arange(len(weights)), ranked[:n]), weights, 0.0)
            for n in range(1, len(ranked) + 1)
        ]
        if task.shape != "table":
            return options[: self.most][-1]

        def blend(shares: np.ndarray) -> np.ndarray:
            members = np.flatnonzero(shares).tolist()
            return np.average([candidates[n].predictions for n in members], axis=0, weights=shares[members])

        # The heaviest member need not be the best alone. The candidates come best first, but one that beats
        # the whole blend owes that to an outlier, which the ensembler has discounted.
        if task.loss(candidates[0].predictions) >= task.loss(blend(weights)):
            options[0] = np.eye(len(weights))[0]
        *smaller, largest = options[: self.most]
        full = blend(largest)
        for option in smaller:
            gain = task.gain(full, blend(option))
            if gain.mean <= min(TIE_ERRORS * gain.error, TIE_SHARE * task.loss(full)):
                return option
        return largest
