"""Try postprocess blocks on an ensemble's out-of-fold predictions."""

from __future__ import annotations

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from prism.ensemble.members import Ensemble
from prism.run.context import RunContext
from prism.trials.jobs import JobFailed, call, checked_predictions, shipped
from prism.trials.journal import Proposal, Trial

INNER_FOLDS = 4


def postprocessed(
    run: RunContext, ensemble: Ensemble, proposals: Sequence[Proposal], deadline: float
) -> Ensemble:
    """Add the best postprocess block that gains on rows that it was not fitted on; then try the others that
    gained on top of it."""

    def merit(trial: Trial) -> float:
        credit = run.policy.presumed_adjustment_errors if trial.proposal.presumed else 0.0
        return (trial.effect or 0.0) + credit * (trial.noise or 0.0)

    while proposals:
        with ThreadPoolExecutor(len(proposals)) as pool:
            futures = [pool.submit(try_adjustment, run, ensemble, each, deadline) for each in proposals]
        tried = [future.result() for future in futures]
        gained = [(trial, state) for trial, state in tried if trial.helped]
        best, state = max(gained, key=lambda pair: merit(pair[0]), default=(None, {}))
        trials = (*ensemble.trials, *(replace(trial, kept=trial is best) for trial, _ in tried))
        if best is None:
            return replace(ensemble, trials=trials)
        adjustments = (*ensemble.adjustments, (best.pipeline.blocks[0], state))
        ensemble = replace(ensemble, predictions=best.predictions, adjustments=adjustments, trials=trials)
        # Two blocks that both shift class decisions would only fit the noise twice.
        proposals = [] if ensemble.task.classes else [t.proposal for t, _ in gained if t is not best]
    return ensemble


def try_adjustment(
    run: RunContext, ensemble: Ensemble, proposal: Proposal, deadline: float
) -> tuple[Trial, dict[str, Any]]:
    """The block's trial and, if it helped, what it learns from all the predictions."""
    task, before, budget = ensemble.task, ensemble.predictions, run.budget
    assert before is not None
    started = budget.elapsed

    def job(fit: np.ndarray, apply: np.ndarray) -> dict[str, Any]:
        payload = {
            "blocks": shipped(proposal.pipeline.blocks),
            "ctx": {**task.ctx, "threads": 1},
            "fit_predictions": before[fit],
            "y": task.truth[fit],
            "apply_predictions": before[apply],
        }
        limit = budget.adjustment_limit()
        value, _ = call(run.sandbox, "adjustment_job", payload, seconds=limit, deadline=deadline, threads=1)
        checked_predictions(value.get("predictions"), len(apply), task.classes)
        return value

    after, state = before.copy(), {}
    try:
        for fold in task.splitter.inner(task.positions, INNER_FOLDS):
            after[fold.valid] = job(*fold)["predictions"]
        effect = task.score_gain(after, before)
        if proposal.presumed:
            helped = effect.mean > -run.policy.presumed_adjustment_errors * effect.error
        else:
            helped = task.ensembler.accepts(task, after, before)
        if helped:
            state = plain_state(job(np.arange(len(before)), np.arange(len(before))).get("state"))
    except JobFailed as failure:
        return Trial(task.name, proposal, failure.status, error=str(failure), finished_at=budget.elapsed), {}
    trial = Trial(
        task.name,
        proposal,
        "scored",
        folds=len(task.folds),
        score=task.score(after),
        effect=effect.mean,
        noise=effect.error,
        helped=helped,
        seconds=budget.elapsed - started,
        finished_at=budget.elapsed,
        predictions=after,
    )
    return trial, state


def adapted(run: RunContext, ensemble: Ensemble, predicted: Sequence[Any], deadline: float) -> Ensemble:
    """The ensemble once its postprocess blocks have seen the members' predictions for the rows to predict."""
    blocks = [block for block, _ in ensemble.adjustments]
    if not blocks:
        return ensemble
    payload = {
        "blocks": shipped(blocks),
        "states": [state for _, state in ensemble.adjustments],
        "ctx": {**ensemble.task.ctx, "threads": 1},
        "predictions": np.average(predicted, axis=0, weights=[member.weight for member in ensemble.members]),
    }
    seconds = min(run.budget.adjustment_limit(), max(run.budget.remaining / 2, 0.3))
    try:
        value, _ = call(run.sandbox, "adaptation_job", payload, seconds=seconds, deadline=deadline, threads=1)
        return replace(
            ensemble, adjustments=tuple(zip(blocks, map(plain_state, value["states"]), strict=True))
        )
    except (JobFailed, KeyError, TypeError, ValueError):
        return ensemble  # What was learned out of fold still holds.


def plain_state(state: Any) -> dict[str, Any]:
    """What a child sent is written into the script, so it must be JSON and nothing else."""
    try:
        return dict(json.loads(json.dumps(state, allow_nan=False)))
    except (TypeError, ValueError):
        raise JobFailed("error", "The block's fitted attributes are not plain numbers and lists.") from None
