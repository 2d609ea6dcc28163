"""Choose what to deliver for a target: the ensemble that fits the time left, and its postprocessing."""

from __future__ import annotations

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from prism.ensemble.greedy import Blend, blend
from prism.run.context import RunContext
from prism.trials.costs import Costs
from prism.trials.jobs import JobFailed, call, checked_predictions, shipped
from prism.trials.journal import Proposal, Trial, loss_of
from prism.trials.pipeline import Block, Pipeline, digest
from prism.validation.task import Gain, Task

# One lucky row gains exactly one standard error. A backtest has too few parts to be held to that.
ADJUST_ERRORS = 1.1
FORECAST_ADJUST_ERRORS = 0.3
# Where every class counts the same, the likeliest class is known to be the wrong decision. Held-out gains are
# too noisy to confirm that on a small table, so a starter skill is applied unless they speak against it, or
# for another block by more than their noise.
EQUAL_CLASS_METRICS = ("macro_f1", "balanced_accuracy")
PRESUMED_ERRORS = 1.5
ADJUST_PARTS = 4
# A fit shorter than this is not worth splitting over threads.
LONG_FIT_SECONDS = 8.0
# A pipeline too slow for all rows is still chosen if it has this share of the others' loss.
WORTH_FEWER_ROWS = 0.75
# It then has only its share of the cores, and fewer training rows do not shorten the prediction.
SHRUNK_MARGIN = 0.55
BACKUP_WEIGHT = 0.1


class Member(NamedTuple):
    """A member of the final ensemble. `rows` is None if it is fitted on all rows."""

    pipeline: Pipeline
    weight: float
    threads: int
    rows: int | None = None
    trial: int | None = None

    @property
    def key(self) -> str:
        return digest(self.pipeline.key, self.threads, self.rows)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """With no picks, the trivial prediction. `predictions` are out of fold, postprocessing included."""

    task: Task
    members: tuple[Member, ...] = ()
    predictions: np.ndarray | None = None
    adjustments: tuple[tuple[Block, dict[str, Any]], ...] = ()
    trials: tuple[Trial, ...] = ()


def choose(run: RunContext, costs: Costs, task: Task, scored: Sequence[Trial], seconds: float) -> Ensemble:
    """The best blend whose members can be refitted in `seconds`, or a far better pipeline on fewer rows."""
    candidates = [trial for trial in scored if costs.final_seconds(task, trial) <= seconds]
    quickest = min(scored, key=lambda trial: costs.final_seconds(task, trial))
    best = min(scored, key=loss_of)
    rival = min(map(loss_of, candidates or [quickest]))
    if task.sampled and loss_of(best) < WORTH_FEWER_ROWS * rival:
        return backed_up(run, shrunk(run, costs, task, best, SHRUNK_MARGIN * seconds))
    if not candidates:
        return shrunk(run, costs, task, quickest, seconds)
    mix = blend(task, candidates)
    while len(mix.trials) > 1 and costs.final_span(task, mix.trials) > seconds:
        mix = blend(task, without_dearest(costs, task, mix))
    alone = len(mix.trials) == 1 and costs.final_span(task, mix.trials) > LONG_FIT_SECONDS
    threads = run.cores if task.sampled or alone else run.threads
    members = tuple(
        Member(t.pipeline, w, threads, None, t.id) for t, w in zip(mix.trials, mix.weights, strict=True)
    )
    return Ensemble(task, members, mix.predictions)


def without_dearest(costs: Costs, task: Task, mix: Blend) -> list[Trial]:
    """Without the member that gives the least weight for its time; the leading member always stays."""
    dearest = max(mix.trials[1:], key=lambda trial: costs.final_seconds(task, trial) / mix.weight_of(trial))
    return [trial for trial in mix.trials if trial is not dearest]


def shrunk(run: RunContext, costs: Costs, task: Task, trial: Trial, seconds: float) -> Ensemble:
    """One pipeline, on as many rows as it can be fitted on in time."""
    rows = int(task.total_rows * max(seconds, 0) / costs.final_seconds(task, trial))
    if rows <= len(task.y):
        # For the floor, this is the fit that was made early on.
        return Ensemble(task, (early_member(run, task, trial.pipeline, trial.id),), trial.predictions)
    return Ensemble(task, (Member(trial.pipeline, 1.0, run.cores, rows, trial.id),), trial.predictions)


def backed_up(run: RunContext, ensemble: Ensemble) -> Ensemble:
    """Fit the pipeline on the searched rows too, side by side: that fit stands in if the larger is late."""
    (member,) = ensemble.members
    backup = early_member(run, ensemble.task, member.pipeline, member.trial)
    if member == backup or run.sandbox.slots < 2:
        return ensemble
    larger = member._replace(weight=1 - BACKUP_WEIGHT, threads=run.threads)
    return replace(ensemble, members=(larger, backup._replace(weight=BACKUP_WEIGHT)))


def early_member(run: RunContext, task: Task, pipeline: Pipeline, trial: int | None = None) -> Member:
    return Member(pipeline, 1.0, run.threads, len(task.y) if task.sampled else None, trial)


def postprocessed(
    costs: Costs, ensemble: Ensemble, proposals: Sequence[Proposal], deadline: float
) -> Ensemble:
    """Add the best postprocess block that gains on rows that it was not fitted on; then try the others that
    gained on top of it."""
    favourite = presumed(costs, ensemble.task, proposals)

    def merit(trial: Trial) -> float:
        credit = PRESUMED_ERRORS * (trial.noise or 0.0) if trial.proposal is favourite else 0.0
        return (trial.effect or 0.0) + credit

    while proposals:
        with ThreadPoolExecutor(len(proposals)) as pool:
            futures = [
                pool.submit(try_adjustment, costs, ensemble, proposal, deadline, proposal is favourite)
                for proposal in proposals
            ]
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


def presumed(costs: Costs, task: Task, proposals: Sequence[Proposal]) -> Proposal | None:
    """The starter of the highest priority, where the metric calls for one."""
    if task.metric.name not in EQUAL_CLASS_METRICS:
        return None
    skills = [(proposal, costs.skill(proposal.pipeline.blocks[0])) for proposal in proposals]
    starters = [(proposal, skill.priority) for proposal, skill in skills if skill and skill.starter]
    return max(starters, key=lambda pair: pair[1], default=(None, 0))[0]


def convincing(task: Task, after: np.ndarray, before: np.ndarray, effect: Gain, favoured: bool) -> bool:
    if favoured:
        return effect.mean > -PRESUMED_ERRORS * effect.error
    least = 1e-5 * abs(task.score(before))
    if task.ctx["series"]:
        return effect.exceeds(least, FORECAST_ADJUST_ERRORS)
    # Within its own part an outlier hardly moves R², so only the loss shows how uncertain its gain is.
    steady = bool(task.classes) or task.gain(after, before).exceeds(0, ADJUST_ERRORS)
    return steady and effect.exceeds(least, ADJUST_ERRORS)


def try_adjustment(
    costs: Costs, ensemble: Ensemble, proposal: Proposal, deadline: float, favoured: bool
) -> tuple[Trial, dict[str, Any]]:
    run, task, before = costs.run, ensemble.task, ensemble.predictions
    assert before is not None
    started = run.clock.elapsed

    def job(fit: np.ndarray, apply: np.ndarray) -> dict[str, Any]:
        payload = {
            "blocks": shipped(proposal.pipeline.blocks),
            "ctx": {**task.ctx, "threads": 1},
            "fit_predictions": before[fit],
            "y": task.truth[fit],
            "apply_predictions": before[apply],
        }
        limit = run.clock.budget / 10
        value, _ = call(run.sandbox, "adjustment_job", payload, seconds=limit, deadline=deadline, threads=1)
        checked_predictions(value.get("predictions"), int(apply.sum()), task.classes)
        return value

    # Split by row, not by prediction: repeated folds predict each row more than once.
    rows = np.unique(task.positions, return_inverse=True)[1]
    part = np.random.default_rng(task.ctx["seed"]).permutation(rows.max() + 1)[rows] % ADJUST_PARTS
    after, state = before.copy(), {}
    try:
        for held in np.unique(part):
            after[part == held] = job(part != held, part == held)["predictions"]
        effect = task.score_gain(after, before)
        if helped := convincing(task, after, before, effect, favoured):
            state = plain_state(job(part >= 0, part == 0).get("state"))
    except JobFailed as failure:
        return Trial(
            task.name, proposal, failure.status, error=str(failure), finished_at=run.clock.elapsed
        ), {}
    trial = Trial(
        task.name,
        proposal,
        "scored",
        folds=len(task.folds),
        score=task.score(after),
        effect=effect.mean,
        noise=effect.error,
        helped=helped,
        seconds=run.clock.elapsed - started,
        finished_at=run.clock.elapsed,
        predictions=after,
    )
    return trial, state


def adapted(run: RunContext, ensemble: Ensemble, predicted: Sequence[Any], deadline: float) -> Ensemble:
    """The choice once its postprocess blocks have seen the members' predictions for the rows to predict."""
    blocks = [block for block, _ in ensemble.adjustments]
    if not blocks:
        return ensemble
    payload = {
        "blocks": shipped(blocks),
        "states": [state for _, state in ensemble.adjustments],
        "ctx": {**ensemble.task.ctx, "threads": 1},
        "predictions": np.average(predicted, axis=0, weights=[member.weight for member in ensemble.members]),
    }
    seconds = min(run.clock.budget / 10, max(run.clock.remaining / 2, 0.3))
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
