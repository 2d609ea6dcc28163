"""Score the finalists on the folds that the search could not afford, as far as time allows."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from prism.agent.study import Study
from prism.trials.jobs import JobFailed
from prism.trials.journal import Trial
from prism.validation.task import Task

# Beyond this many scored rows, a further fold tells less than the drift between any two samples of a table.
ENOUGH_ROWS = 50_000


def confirmed(study: Study, task: Task, finalists: list[Trial], seconds: float) -> tuple[Task, list[Trial]]:
    """The task with as many spare folds as fit in `seconds`, and the finalists' trials on all its folds.

    No choice was made on a spare fold, so it is evidence both for the weights and for the estimate.
    """
    budget, slots = study.budget, study.run.sandbox.slots
    each = [study.costs.measured_fold(task, trial) for trial in finalists]

    def takes(folds: int) -> float:
        return 1.2 * max(*each, folds * sum(each) / slots)

    spare = task.split.spare
    # Folds by time differ in more than their sample, so each is worth having.
    rows = np.cumsum([len(task.truth), *(len(fold.valid) for fold in spare)]) * (not task.split.periods)
    count = sum(takes(n + 1) <= seconds and rows[n] < ENOUGH_ROWS for n in range(len(spare)))
    if not count:
        return task, finalists
    study.run.progress(f"Scoring {len(finalists)} finalists on {count} more of the folds")
    wider = replace(task, split=task.split.widened(count))
    deadline = study.deadline if budget.planned else budget.share(seconds / budget.seconds)

    def predict(trial: Trial, fold: int) -> np.ndarray | None:
        try:
            limit = budget.fold_limit(trial.fold_seconds)
            return study.runner.fold(wider, trial.proposal, None, fold, limit, deadline).predictions
        except JobFailed:
            return None

    numbers = range(len(task.folds), len(wider.folds))
    pool = ThreadPoolExecutor(slots)
    try:
        futures = [[pool.submit(predict, trial, fold) for trial in finalists] for fold in numbers]
        results = [[future.result() for future in fold] for fold in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    # The finalists must be compared on the same rows, so a fold counts only if all of them finished it.
    count = next((n for n, fold in enumerate(results) if any(p is None for p in fold)), count)
    wider = replace(task, split=task.split.widened(count))
    extended = []
    for number, trial in enumerate(finalists):
        predictions = np.concatenate([trial.predictions, *(fold[number] for fold in results[:count])])
        score, loss = wider.score(predictions), wider.loss(predictions)
        extended.append(replace(trial, predictions=predictions, score=score, loss=loss))
    return wider, extended
