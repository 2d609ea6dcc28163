"""Choose the ensemble whose final fit can end in the time that is left."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from prism.ensemble.members import Ensemble, Member, blend
from prism.run.context import RunContext
from prism.trials.costs import Costs
from prism.trials.journal import Trial, loss_of
from prism.trials.pipeline import Pipeline
from prism.validation.task import Task

# A fit shorter than this is not worth splitting over threads.
LONG_FIT_SECONDS = 8.0
# A pipeline too slow for all rows is still chosen if it has this share of the others' loss.
WORTH_FEWER_ROWS = 0.75
# Its subsample is sized for this share of the time, because its backup takes some of the cores, and
# because fewer training rows do not shorten the prediction.
SUBSAMPLE_MARGIN = 0.55
BACKUP_WEIGHT = 0.1
# From a sample of this share of the rows or less, a fit may take this many times as long as predicted,
# since boosting goes on for more rounds on more rows.
SMALL_SAMPLE, WORST_OVERRUN = 0.25, 3


def choose(run: RunContext, costs: Costs, task: Task, scored: Sequence[Trial], seconds: float) -> Ensemble:
    """The best blend whose members can be refitted in `seconds`, or a far better pipeline on fewer rows."""
    share = task.searched_rows / task.total_rows
    uncertain = task.sampled and share <= SMALL_SAMPLE
    allowed = seconds / (1 + share) if uncertain else seconds  # The rest is for a backup.
    candidates = [trial for trial in scored if costs.final_seconds(task, trial) <= allowed]
    quickest = min(scored, key=lambda trial: costs.final_seconds(task, trial))
    best = min(scored, key=loss_of)
    rival = min(map(loss_of, candidates or [quickest]))
    if task.sampled and loss_of(best) < WORTH_FEWER_ROWS * rival:
        return side_by_side(run, subsampled(run, costs, task, best, SUBSAMPLE_MARGIN * seconds))
    if not candidates:
        return subsampled(run, costs, task, quickest, seconds)
    ensemble = blend(task, candidates)
    while len(trials := ensemble.among(scored)) > 1 and costs.final_span(task, trials) > allowed:
        # The member that gives the least weight for its time goes. The leading member always stays.
        dearest = max(trials[1:], key=lambda t: costs.final_seconds(task, t) / ensemble.weight_of(t))
        ensemble = blend(task, [trial for trial in trials if trial is not dearest])
    alone = len(trials) == 1 and costs.final_span(task, trials) > LONG_FIT_SECONDS
    in_turn = task.sampled and costs.span_in_turn(task, trials) <= costs.span_together(task, trials)
    threads = run.cores if in_turn or alone else run.threads
    members = tuple(member._replace(threads=threads) for member in ensemble.members)
    if uncertain and WORST_OVERRUN * costs.final_seconds(task, trials[0]) > allowed:
        members = backed_up(run, task, members)
    return replace(ensemble, members=members)


def subsampled(run: RunContext, costs: Costs, task: Task, trial: Trial, seconds: float) -> Ensemble:
    """One pipeline, on as many rows as it can be fitted on in time."""
    rows = int(task.total_rows * max(seconds, 0) / costs.final_seconds(task, trial))
    if rows <= task.searched_rows:
        # For the baseline, this is the fit that was made early on.
        return Ensemble(task, (early_member(run, task, trial.pipeline, trial.id),), trial.predictions)
    return Ensemble(task, (Member(trial.pipeline, 1.0, run.cores, rows, trial.id),), trial.predictions)


def side_by_side(run: RunContext, ensemble: Ensemble) -> Ensemble:
    """A subsampled pipeline and its backup, if there is a slot for each."""
    (member,) = ensemble.members
    if member.rows == ensemble.task.searched_rows or run.sandbox.slots < 2:
        return ensemble
    return replace(ensemble, members=backed_up(run, ensemble.task, [member._replace(threads=run.threads)]))


def backed_up(run: RunContext, task: Task, members: Sequence[Member]) -> tuple[Member, ...]:
    """Fit the leading pipeline on the searched rows too: that fit stands in if the larger is late."""
    leader, *others = members
    weight = round(BACKUP_WEIGHT * leader.weight, 3)
    backup = early_member(run, task, leader.pipeline, leader.trial)._replace(weight=weight)
    return (leader._replace(weight=round(leader.weight - weight, 3)), *others, backup)


def early_member(run: RunContext, task: Task, pipeline: Pipeline, trial: int | None = None) -> Member:
    """The pipeline alone, on the searched rows."""
    return Member(pipeline, 1.0, run.threads, task.searched_rows if task.sampled else None, trial)
