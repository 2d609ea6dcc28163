"""Which forecasting pipelines are worth a trial, and how far their backtests are to be believed."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from prism.data.timeline import GENERAL_FORECASTER
from prism.runtime.series import series_rows
from prism.trials.journal import Proposal, Trial
from prism.validation.task import Task

# The prior weight of the floor and the general forecaster; all other trials share the rest.
DEFAULTS_PRIOR = 0.8
# A Gaussian likelihood would have 0.5, but the future is less like the backtests than that assumes.
EVIDENCE_PER_ERROR = 0.15
# With this many independent errors, the weights are half those of greedy selection.
ERRORS_TO_FIT_WEIGHTS = 300


def pointless(task: Task, proposal: Proposal) -> bool:
    """Columns cannot help a forecaster that reads one series, and a table model needs some."""
    if not (series := task.ctx["series"]) or not proposal.pipeline.at("model"):
        return False
    model = proposal.pipeline.model
    if not model.params.get("forecaster"):
        return proposal.stage == "model" and not series["known"]
    return proposal.stage in ("clean", "features") and not re.search(r"\bdef fit\(", model.source)


def tempered(task: Task, trials: Sequence[Trial], fitted: np.ndarray) -> np.ndarray:
    """Ensemble weights, given those `fitted` to the backtests.

    A forecast errs the same way for long stretches, so a thousand backtest rows may hold three independent
    errors, and weights fitted to them are noise. The fewer there are, the more the weights are those of
    Bayesian model averaging, with a prior that favours the defaults.
    """
    losses = [np.add.reduceat(task.row_losses(t.predictions), task.bounds[:-1]) for t in trials]
    # In logs every origin counts alike, however much the series has grown in between.
    logs = np.log(np.array(losses) / np.diff(task.bounds) + 1e-9).mean(axis=1)
    count = independent_errors(task, trials[int(logs.argmin())].predictions)
    posterior = prior(task, trials) * np.exp(-EVIDENCE_PER_ERROR * count * (logs - logs.min()))
    trust = count / (count + ERRORS_TO_FIT_WEIGHTS)
    return trust * fitted + (1 - trust) * posterior / posterior.sum()


def prior(task: Task, trials: Sequence[Trial]) -> np.ndarray:
    """A default's weight goes to its first trial; later ones are variations on it."""
    default = np.zeros(len(trials), dtype=bool)
    for name in (task.floor, GENERAL_FORECASTER):
        own = [n for n, trial in enumerate(trials) if trial.pipeline.model.name == name]
        default[sorted(own, key=lambda n: trials[n].id)[:1]] = True
    return np.where(
        default, DEFAULTS_PRIOR / max(default.sum(), 1), (1 - DEFAULTS_PRIOR) / max((~default).sum(), 1)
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
