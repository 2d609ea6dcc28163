"""Without rows to predict, measure whether time or groups would change the estimate, and say so."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from prism.run.context import RunContext
from prism.trials.journal import Trial
from prism.trials.runner import TrialRunner
from prism.validation.splitters import Evidence, choose_splitter
from prism.validation.task import Task
from profilers.names import listed
from profilers.structure.model import Structure, possible_structures

# The loss must be this much higher, by this many standard errors.
WORSE = 1.1
ERRORS = 2.5
LEAST_ROWS = 30


def warn_of_structure(run: RunContext, task: Task, trial: Trial) -> None:
    """Try the pipeline on one fold of each structure that the searched rows might have."""
    table = pd.concat([task.X, task.identifiers], axis=1)
    for structure in possible_structures(table, run.settings.seed):
        if structure.groups and task.split.kind == "group":
            continue
        evidence = Evidence(table, task.y, task.classes, run.settings.seed, structure)
        split = choose_splitter(evidence).split(1)
        other = replace(task, split=replace(split, folds=split.folds[:1], spare=()))
        if not other.folds:
            continue
        runner = TrialRunner(run)  # Its cache of folds must not be the search's.
        found = runner.trial(
            other, trial.proposal, fold_limit=2 + 4 * trial.fold_seconds, deadline=run.budget.deadline
        )
        runner.pool.shutdown()
        if not found.failed and (scores := fall_in_score(task, trial.predictions, other, found.predictions)):
            run.warn(advice(task, structure, *scores))


def fall_in_score(
    task: Task, before: np.ndarray, other: Task, after: np.ndarray
) -> tuple[float, float] | None:
    """The two scores on the rows that both validations predicted, if the second is clearly worse."""
    _, old, new = np.intersect1d(task.positions[: len(before)], other.positions, return_indices=True)
    if len(old) < LEAST_ROWS:
        return None
    was, now = (task.metric.loss(task.truth[old], predictions) for predictions in (before[old], after[new]))
    clear = (now - was).mean() > ERRORS * (now - was).std() / np.sqrt(len(old))
    return (
        (task.score(before, old), other.score(after, new))
        if clear and now.mean() > WORSE * was.mean()
        else None
    )


def advice(task: Task, structure: Structure, before: float, after: float) -> str:
    if structure.later:
        rows, flag = f"later rows (by {structure.later.clock})", "--validation time"
    else:
        rows = f"new groups (rows with the same {listed(structure.groups)})"
        flag = f"--group {structure.groups[0]}" if len(structure.groups) == 1 else "--validation group"
    return (
        f"The score for {task.name!r} is too good for {rows}: on those, {task.metric.label} went from "
        f"{before:.3g} to {after:.3g}. If that is what you will predict, add {flag}, or give the rows "
        "with --test."
    )
