"""Deliver no more members than the user allows, nor more than the evidence asks for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from prism.validation.task import Candidate, Ensembler, Task

# A blend only ties a lone model if its gain is both within this many standard errors and below this share of
# the loss. On a small table nearly every gain is within the noise, and most are still real.
TIE_ERRORS = 1.0
TIE_SHARE = 0.001


@dataclass(frozen=True)
class Sparing:
    """Another ensembler, held to `most` members. On a table, a lone model that ties its blend replaces it.

    A part of the blend never does. On the rows that chose the weights its last members seem to add nothing,
    but on new rows they do.
    """

    ensembler: Ensembler
    most: int | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "ensembler"), name)

    def weights(self, task: Task, candidates: Sequence[Candidate]) -> np.ndarray:
        weights = self.ensembler.weights(task, candidates)
        ranked = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        kept = np.where(np.isin(np.arange(len(weights)), ranked[: self.most]), weights, 0.0)
        if task.shape != "table":
            return kept

        def blend(shares: np.ndarray) -> np.ndarray:
            members = np.flatnonzero(shares).tolist()
            return np.average([candidates[n].predictions for n in members], axis=0, weights=shares[members])

        # The heaviest member need not be the best alone. The candidates come best first, but one that beats
        # the whole blend owes that to an outlier, which the ensembler has discounted.
        lone = 0 if task.loss(candidates[0].predictions) >= task.loss(blend(weights)) else ranked[0]
        gain = task.gain(blend(kept), candidates[lone].predictions)
        ties = gain.mean <= min(TIE_ERRORS * gain.error, TIE_SHARE * task.loss(blend(kept)))
        return np.eye(len(weights))[lone] if ties or self.most == 1 else kept
