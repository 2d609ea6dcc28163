"""Run a pipeline on a task's folds, one fresh sandboxed process a fold."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from prism.run.context import RunContext
from prism.trials.jobs import JobFailed, call, checked_predictions, shipped
from prism.trials.journal import Proposal, Trial
from prism.trials.judge import Judge
from prism.trials.pipeline import Block, digest
from prism.validation.task import Task

CACHE_BYTES = 500_000_000
# Fewer validation rows than this, or than half of a tiny table, cannot show that a pipeline is a clear loser.
ROWS_TO_JUDGE = 150


class Frames(NamedTuple):
    """One fold's transformed frames, which only a child ever unpickles, and the time they took to make."""

    data: bytes
    seconds: float


class FrameCache:
    """Keyed by target, fold and the content of the blocks, so that a model swap refits no features."""

    def __init__(self) -> None:
        self.entries: OrderedDict[str, Frames] = OrderedDict()
        self.lock = threading.Lock()

    @staticmethod
    def key(target: str, fold: int, blocks: tuple[Block, ...]) -> str:
        return digest(target, fold, [block.key for block in blocks])

    def longest_start(self, target: str, fold: int, blocks: tuple[Block, ...]) -> tuple[int, Frames | None]:
        """How many of the leading blocks have cached frames, and those frames."""
        with self.lock:
            for length in range(len(blocks), 0, -1):
                if (key := self.key(target, fold, blocks[:length])) in self.entries:
                    self.entries.move_to_end(key)
                    return length, self.entries[key]
        return 0, None

    def put(self, target: str, fold: int, blocks: tuple[Block, ...], frames: Frames) -> None:
        with self.lock:
            self.entries[self.key(target, fold, blocks)] = frames
            while sum(len(entry.data) for entry in self.entries.values()) > CACHE_BYTES:
                self.entries.popitem(last=False)


class FoldResult(NamedTuple):
    """`seconds` were spent now; `full_seconds` adds what the cached frames had cost, and
    `feature_seconds` is the part of that before the model."""

    predictions: np.ndarray
    seconds: float
    full_seconds: float
    feature_seconds: float


class FoldCount:
    """How far one trial is, for whoever shares out the slots. `changed` is called from any thread."""

    def __init__(self, folds: int, changed: Callable[[], None] = lambda: None) -> None:
        self.folds, self.changed = folds, changed
        self.asked = 0
        self.ended: set[int] = set()

    def ask(self, count: int) -> None:
        self.asked = count
        self.changed()

    def end(self, fold: int) -> None:
        self.ended.add(fold)
        self.changed()

    @property
    def slots_wanted(self) -> int:
        """Folds that wait for a look at the earlier ones need no slot yet. During a look, they count."""
        ended = len(self.ended)
        return (self.asked if self.asked > ended else self.folds) - ended


class TrialRunner:
    """Runs the folds of any number of trials, first come, first served."""

    def __init__(self, run: RunContext) -> None:
        self.run = run
        self.cache = FrameCache()
        # One thread more than slots, so that the next fold's data is ready when a slot frees.
        self.pool = ThreadPoolExecutor(run.sandbox.slots + 1, thread_name_prefix="fold")
        self.halted = threading.Event()

    def halt(self) -> None:
        self.halted.set()
        self.run.sandbox.cancel()
        self.pool.shutdown(wait=False)

    def trial(
        self,
        task: Task,
        proposal: Proposal,
        *,
        fold_limit: float,
        deadline: float,
        base: Trial | None = None,
        judge: Judge | None = None,
        count: FoldCount | None = None,
    ) -> Trial:
        """Score every fold, unless the `judge` sees after the first ones that the rest would be wasted."""
        failures: list[JobFailed] = []
        count = count or FoldCount(len(task.folds))

        def attempt(fold: int) -> FoldResult | None:
            try:
                if self.halted.is_set():
                    raise JobFailed("cancelled", "The run was interrupted.")
                return None if failures else self.fold(task, proposal, base, fold, fold_limit, deadline)
            except JobFailed as failure:
                failures.append(failure)
                return None
            finally:
                count.end(fold)

        results: list[FoldResult] = []
        status, started = "scored", self.run.budget.elapsed
        stops = checkpoints(task) if judge else [len(task.folds)]
        while stops:
            count.ask(stop := stops.pop(0))
            results += filter(None, self.pool.map(attempt, range(len(results), stop)))
            if failures:
                return Trial(
                    task.name,
                    proposal,
                    failures[0].status,
                    error=str(failures[0]),
                    failed_block=failures[0].block,
                    seconds=self.run.budget.elapsed - started,
                )
            predictions = np.concatenate([result.predictions for result in results])
            if judge and stops and judge.hopeless(proposal, predictions):
                status, stops = "dropped", []
            elif judge and stops and judge.winning(predictions):
                stops = stops[-1:]  # No further look would end it, so its other folds can run side by side.
        return Trial(
            task.name,
            proposal,
            status,
            folds=len(results),
            score=task.score(predictions) if status == "scored" else None,
            loss=task.loss(predictions) if status == "scored" else None,
            seconds=sum(result.seconds for result in results),
            fold_seconds=float(np.median([result.full_seconds for result in results])),
            feature_seconds=float(np.median([result.feature_seconds for result in results])),
            predictions=predictions,
        )

    def fold(
        self,
        task: Task,
        proposal: Proposal,
        base: Trial | None,
        fold: int,
        limit: float,
        deadline: float,
    ) -> FoldResult:
        stack = proposal.pipeline.at("related", "rows", "clean", "features")
        done, frames = self.cache.longest_start(task.name, fold, stack)
        if done < len(proposal.pipeline.at("related")):  # Cached frames no longer have their keys.
            done, frames = 0, None
        # A block that finds nothing to do needs no model fit: the base's predictions stand.
        added = stack[done:]
        same = (
            base
            if base and len(added) == 1 and proposal.pipeline.without(added[0]) == base.pipeline
            else None
        )
        payload = {
            "may_skip": same is not None,
            "blocks": shipped([*stack[done:], *proposal.pipeline.at("target", "model")]),
            "ctx": {**task.ctx, "threads": self.run.threads},
            "data": frames.data if frames else fold_data(task, fold),
            "related": task.related if proposal.pipeline.at("related") and not frames else None,
        }
        value, seconds = call(
            self.run.sandbox, "fold_job", payload, seconds=limit, deadline=deadline, threads=self.run.threads
        )
        if same and value.get("unchanged") is True:
            predictions = same.predictions[task.bounds[fold] : task.bounds[fold + 1]]
            return FoldResult(
                predictions, seconds, seconds + same.fold_seconds, seconds + same.feature_seconds
            )
        rows = len(task.folds[fold].valid)
        predictions = checked_predictions(value.get("predictions"), rows, task.classes)
        saved = frames.seconds if frames else 0.0
        made, spent = value.get("frames"), value.get("feature_seconds")
        if not (isinstance(made, bytes) and isinstance(spent, float) and 0 <= spent <= limit):
            return FoldResult(predictions, seconds, seconds + saved, saved)
        self.cache.put(task.name, fold, stack, Frames(made, saved + spent))
        return FoldResult(predictions, seconds, seconds + saved, saved + min(spent, seconds))


def fold_data(task: Task, fold: int) -> list[Any]:
    """All that a child learns of a fold. The validation labels are not in it."""
    train, valid = task.folds[fold]
    weight, units = (None if each is None else each[train] for each in (task.weight, task.units))
    X, X_valid = (task.X.iloc[rows].reset_index(drop=True) for rows in (train, valid))
    return [X, task.y[train], weight, units, X_valid]


def checkpoints(task: Task) -> list[int]:
    """After how many folds a trial is looked at."""
    count = len(task.folds)
    first = min(int(np.searchsorted(task.bounds, min(ROWS_TO_JUDGE, len(task.y) / 2))), count)
    return sorted({first, max(first, -(-count // 2)), count})
