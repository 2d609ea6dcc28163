"""The ensembler for forecasts, whose backtests hold far fewer independent errors than rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prism.ensemble.greedy import LEAST_WEIGHT, MOST_MEMBERS, select
from prism.validation.metrics import absolute_error, squared_error
from prism.validation.task import Candidate, Task

# The prior weight of the task's baseline and the one for any series; all other trials share the rest.
BASELINES_PRIOR = 0.8
# A Gaussian likelihood would have 0.5, but the future is less like the backtests than that assumes.
EVIDENCE_PER_ERROR = 0.15
# With this many independent errors, the weights are half those of greedy selection.
ERRORS_TO_FIT_WEIGHTS = 300
# A backtest has too few parts to hold a postprocess block to a whole standard error.
ADJUST_ERRORS = 0.3
# The share of the loss in which every series counts alike, whatever the metric.
EVEN_SHARE = 0.3
# There is much to learn from with more series than this, or with this many rows and horizons of history.
FEW_SERIES, MANY_ROWS, LONG_HISTORY = 20, 500, 12
# Then the learners that have under this multiple of the best loss get this much of the prior.
FAR_BEHIND, LEARNERS_PRIOR = 1.5, 0.85
# However many series there are, they share each origin's surprises.
ERRORS_AN_ORIGIN, MOST_TRUST = 10, 0.6


class Tempered:
    """A forecast errs the same way for long stretches, so a thousand backtest rows may hold three independent
    errors, and weights fitted to them are noise. The fewer there are, the more the weights are those of
    Bayesian model averaging, with a prior that favours the baselines."""

    def weights(self, task: Task, candidates: Sequence[Candidate]) -> np.ndarray:
        stack = np.array([candidate.predictions for candidate in candidates])
        task = evenly(task, stack[0])
        losses = [np.add.reduceat(task.row_losses(one), task.bounds[:-1]) for one in stack]
        # In logs every origin counts alike, however much the series has grown in between.
        logs = np.log(np.array(losses) / np.diff(task.bounds) + 1e-9).mean(axis=1)
        count = independent_errors(task, stack[logs.argmin()])
        behind, trust, belief = (
            logs - logs.min(),
            count / (count + ERRORS_TO_FIT_WEIGHTS),
            prior(task, candidates),
        )
        if (favoured := learners(task, candidates, behind)).any():
            belief = LEARNERS_PRIOR * favoured / favoured.sum() + (1 - LEARNERS_PRIOR) * belief
            count, trust = min(count, ERRORS_AN_ORIGIN * len(task.folds)), MOST_TRUST * trust
        posterior = belief * np.exp(-EVIDENCE_PER_ERROR * count * behind)
        weights = trust * select(task, stack, robust=False) + (1 - trust) * posterior / posterior.sum()
        return np.where(np.isin(np.arange(len(weights)), heaviest(weights)), weights, 0.0)

    def accepts(self, task: Task, after: np.ndarray, before: np.ndarray) -> bool:
        even = evenly(task, before)
        gains = task.score_gain(after, before).exceeds(1e-5 * abs(task.score(before)), ADJUST_ERRORS)
        return gains and (even is task or even.loss(after) <= even.loss(before))


def prior(task: Task, candidates: Sequence[Candidate]) -> np.ndarray:
    """A baseline's weight goes to its first trial; later ones are variations on it."""
    latest_first = sorted(candidates, key=lambda candidate: -candidate.trial)
    firsts = {c.model: c.trial for c in latest_first if {task.shape, "series"} & set(c.baseline)}
    default = np.array([candidate.trial in firsts.values() for candidate in candidates])
    return np.where(
        default, BASELINES_PRIOR / max(default.sum(), 1), (1 - BASELINES_PRIOR) / max((~default).sum(), 1)
    )


def learners(task: Task, candidates: Sequence[Candidate], behind: np.ndarray) -> np.ndarray:
    """The global and pretrained forecasters, where there is much to learn from and they are not far `behind`
    the best. They gain more than the others from the history that the backtests lack."""
    facts = task.ctx["series"]
    long = facts["span"] >= LONG_HISTORY * facts["horizon"] and len(task.y) >= MANY_ROWS
    rich = (long or facts["count"] > FEW_SERIES) and not facts["events"]
    learns = np.array([c.pretrained or "many-series" in c.baseline for c in candidates])
    return learns & (behind < np.log(FAR_BEHIND)) & rich


def evenly(task: Task, predictions: np.ndarray) -> Task:
    """The task with a share of these predictions' loss moved to where each series counts alike. Under an
    absolute metric, a member could otherwise ruin all the small series for a slight gain on the large."""
    power = 1 if task.metric.loss is absolute_error else 2 * (task.metric.loss is squared_error)
    if not power or task.emphasis is not None or len(task.scales) < 2:
        return task
    losses = task.row_losses(predictions)
    series = task.series[task.positions]
    # No series may take over because its own past was all but constant.
    own = np.bincount(series, losses, len(task.scales)) / np.maximum(
        np.bincount(series, None, len(task.scales)), 1
    )
    units = np.fmax(task.scales**power / task.loss_scale, own)
    even = np.where(np.isfinite(task.scales), 1 / np.maximum(units, 1e-300), 0)[task.series]
    if not (total := losses @ even[task.positions]):
        return task
    return replace(task, emphasis=1 - EVEN_SHARE + EVEN_SHARE * even * losses.sum() / total)


def independent_errors(task: Task, predictions: np.ndarray) -> float:
    """The effective sample size of the backtests, from the correlation of each series' successive errors."""
    total, series = 0.0, task.series[task.positions]
    scaled = np.nan_to_num((predictions - task.truth) / task.scales[series])
    for rows in np.split(np.arange(len(series)), task.bounds[1:-1]):
        rows = rows[np.argsort(series[rows], kind="stable")]
        errors, same = scaled[rows], np.diff(series[rows]) == 0
        if len(np.unique(series[rows])) > FEW_SERIES:  # One series that has jumped must not speak for all.
            errors = errors.clip(*np.quantile(errors, [0.02, 0.98]))
        memory = np.clip((errors[1:] * errors[:-1]) @ same / (errors @ errors + 1e-300), 0, 1)
        total += max(1.0, len(errors) * (1 - memory) / (1 + memory))
    return total


def heaviest(weights: np.ndarray) -> list[int]:
    """Each member must be fitted again, so one that hardly counts is not worth its time."""
    ranked = np.argsort(-weights, kind="stable")[:MOST_MEMBERS].tolist()
    return [n for n in ranked if weights[n] >= LEAST_WEIGHT] or ranked[:1]
