"""The ensembler for forecasts, whose backtests hold far fewer independent errors than rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from prism.ensemble.greedy import heaviest, select
from prism.ensemble.intervals import intervals
from prism.runtime.series import series_rows
from prism.validation.task import Candidate, Task

# The prior weight of the task's baseline and the one for any series; all other trials share the rest.
BASELINES_PRIOR = 0.8
# A Gaussian likelihood would have 0.5, but the future is less like the backtests than that assumes.
EVIDENCE_PER_ERROR = 0.15
# With this many independent errors, the weights are half those of greedy selection.
ERRORS_TO_FIT_WEIGHTS = 300
# A backtest has too few parts to hold a postprocess block to a whole standard error.
ADJUST_ERRORS = 0.3


class Tempered:
    """A forecast errs the same way for long stretches, so a thousand backtest rows may hold three independent
    errors, and weights fitted to them are noise. The fewer there are, the more the weights are those of
    Bayesian model averaging, with a prior that favours the baselines."""

    def weights(self, task: Task, candidates: Sequence[Candidate]) -> np.ndarray:
        stack = np.array([candidate.predictions for candidate in candidates])
        losses = [np.add.reduceat(task.row_losses(one), task.bounds[:-1]) for one in stack]
        # In logs every origin counts alike, however much the series has grown in between.
        logs = np.log(np.array(losses) / np.diff(task.bounds) + 1e-9).mean(axis=1)
        count = independent_errors(task, stack[logs.argmin()])
        posterior = prior(task, candidates) * np.exp(-EVIDENCE_PER_ERROR * count * (logs - logs.min()))
        trust = count / (count + ERRORS_TO_FIT_WEIGHTS)
        weights = trust * select(task, stack, robust=False) + (1 - trust) * posterior / posterior.sum()
        return np.where(np.isin(np.arange(len(weights)), heaviest(weights)), weights, 0.0)

    def accepts(self, task: Task, after: np.ndarray, before: np.ndarray) -> bool:
        return task.score_gain(after, before).exceeds(1e-5 * abs(task.score(before)), ADJUST_ERRORS)

    def intervals(
        self, task: Task, out_of_fold: np.ndarray | None, X_new: pd.DataFrame, predicted: np.ndarray
    ) -> pd.DataFrame:
        return intervals(task, out_of_fold, X_new, predicted)


def prior(task: Task, candidates: Sequence[Candidate]) -> np.ndarray:
    """A baseline's weight goes to its first trial; later ones are variations on it."""
    latest_first = sorted(candidates, key=lambda candidate: -candidate.trial)
    firsts = {c.model: c.trial for c in latest_first if {task.shape, "series"} & set(c.baseline)}
    default = np.array([candidate.trial in firsts.values() for candidate in candidates])
    return np.where(
        default, BASELINES_PRIOR / max(default.sum(), 1), (1 - BASELINES_PRIOR) / max((~default).sum(), 1)
    )


def independent_errors(task: Task, predictions: np.ndarray) -> float:
    """The effective sample size of the backtests, from the correlation of each series' successive errors."""
    total = 0.0
    for fold, errors in zip(task.folds, np.split(predictions - task.truth, task.bounds[1:-1]), strict=True):
        series = series_rows(task.X.iloc[fold.valid], task.ctx["entities"]).values()
        lagged = sum(errors[rows[1:]] @ errors[rows[:-1]] for rows in series)
        memory = np.clip(lagged / (errors @ errors + 1e-300), 0, 1)
        total += max(1.0, len(errors) * (1 - memory) / (1 + memory))
    return total
