"""The journal of trials. It feeds the search, the prompts and the report, and survives a kill."""

from __future__ import annotations

import io
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from prism.run.folder import trial_files
from prism.trials.pipeline import Block, Pipeline, digest
from prism.validation.task import Task
from skills_kb.files import write_bytes


@dataclass(frozen=True)
class Proposal:
    """A pipeline to try, and what is new in it.

    `action` is "floor" for the baseline and "first" for an author's first whole pipeline, "add" if `block`
    is added to the base pipeline or replaces one of its blocks, "bundle" if the blocks of a `bundle` are, and
    "remove" for an ablation. `challenge` retrieved the block's skill.
    A `presumed` change is right so often that only evidence against it counts.
    `repairs` counts how often it has failed and been rewritten.
    """

    pipeline: Pipeline
    action: str
    block: Block | None = None
    challenge: str | None = None
    author: str = "skill"
    rationale: str = ""
    presumed: bool = False
    repairs: int = 0
    bundle: str = ""

    @property
    def changed(self) -> tuple[Block, ...]:
        """The blocks that it adds or removes; none if it is a whole pipeline."""
        if self.bundle:
            return tuple(block for block in self.pipeline.blocks if block.traits.bundle == self.bundle)
        return (self.block,) if self.block else ()

    @property
    def stage(self) -> str | None:
        return self.changed[0].stage if self.changed else None

    @property
    def label(self) -> str:
        if self.block is None:
            return " + ".join(block.name for block in self.changed or self.pipeline.blocks)
        return f"without {self.block.name}" if self.action == "remove" else self.block.name

    def to_dict(self) -> dict[str, Any]:
        blocks = [block.to_dict() for block in self.pipeline.blocks]
        return {**vars(self), "pipeline": blocks, "block": self.block.to_dict() if self.block else None}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Proposal:
        pipeline = Pipeline(tuple(map(Block.from_dict, data["pipeline"])))
        return cls(
            **{**data, "pipeline": pipeline, "block": data["block"] and Block.from_dict(data["block"])}
        )


@dataclass(frozen=True, eq=False)
class Trial:
    """A proposal and how it fared.

    `status` is "scored" (every fold; only these have a `score`), "dropped" (pruned after `folds`
    folds), or the sandbox's word for a failure. `gain` is the fall in the search's loss against trial
    `parent`, as a share of the trivial prediction's; `effect` is the same in the metric. A trial is `kept`
    if refinement goes on from it, and `helped` if it was kept or improved the blend. `feature_seconds` is the
    part of `fold_seconds` that came before the model.
    """

    target: str
    proposal: Proposal
    status: str
    id: int = 0
    round: int = 0
    parent: int | None = None
    folds: int = 0
    score: float | None = None
    loss: float | None = None
    gain: float | None = None
    noise: float | None = None
    effect: float | None = None
    blend_gain: float | None = None
    kept: bool = False
    helped: bool = False
    seconds: float = 0.0
    fold_seconds: float = 0.0
    feature_seconds: float = 0.0
    finished_at: float = 0.0
    error: str = ""
    failed_block: str | None = None
    predictions: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)

    @property
    def pipeline(self) -> Pipeline:
        return self.proposal.pipeline

    @property
    def failed(self) -> bool:
        return self.status not in ("scored", "dropped")

    @property
    def gained(self) -> bool:
        """Whether it paid, and was also no worse alone."""
        return self.kept or (self.helped and (self.gain or 0) > 0)

    def figures(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("proposal", "predictions")}


def loss_of(trial: Trial) -> float:
    return trial.loss or 0.0


class Journal:
    """The trials so far, one file each. A trial that has finished but not yet entered is held on disk, so
    that a kill repeats none. `upgrade` completes a proposal that an earlier version stored."""

    def __init__(self, folder: Path, upgrade: Callable[[Proposal], Proposal] = lambda same: same) -> None:
        self.folder = folder
        self.upgrade = upgrade
        self.trials = [self.read(path) for path in trial_files(folder)]

    def read(self, path: Path) -> Trial:
        with np.load(path, allow_pickle=False) as stored:
            data = json.loads(stored["trial"].tobytes())
            proposal = self.upgrade(Proposal.from_dict(data["proposal"]))
            return Trial(**{**data, "proposal": proposal}, predictions=stored["predictions"])

    def add(self, trial: Trial) -> Trial:
        trial = replace(trial, id=len(self.trials) + 1)
        write_trial(self.folder / f"{trial.id:06d}.npz", trial)
        self.held_file(trial.target, trial.pipeline).unlink(missing_ok=True)
        self.trials.append(trial)
        return trial

    def fits(self, task: Task) -> bool:
        """Whether the stored predictions are for this task's folds."""
        return all(
            len(trial.predictions) == len(task.truth)
            and np.isclose(task.loss(trial.predictions), loss_of(trial))
            for trial in self.scored(task.name)[:1]
        )

    def clear(self) -> None:
        shutil.rmtree(self.folder)
        self.trials = []

    def held_file(self, target: str, pipeline: Pipeline) -> Path:
        return self.folder / f"{digest(target, pipeline.key)}.held"

    def hold(self, trial: Trial) -> None:
        write_trial(self.held_file(trial.target, trial.pipeline), trial)

    def held(self, target: str, pipeline: Pipeline) -> Trial | None:
        path = self.held_file(target, pipeline)
        return self.read(path) if path.exists() else None

    def of(self, target: str) -> list[Trial]:
        return [trial for trial in self.trials if trial.target == target]

    def scored(self, target: str) -> list[Trial]:
        return [trial for trial in self.of(target) if trial.status == "scored"]

    def base(self, target: str) -> Trial | None:
        """The pipeline that is being refined."""
        return next((trial for trial in reversed(self.of(target)) if trial.kept), None)

    def find(self, target: str, pipeline: Pipeline) -> Trial | None:
        return next((trial for trial in self.of(target) if trial.pipeline.key == pipeline.key), None)


def write_trial(path: Path, trial: Trial) -> None:
    text = json.dumps({**trial.figures(), "proposal": trial.proposal.to_dict()})
    buffer = io.BytesIO()
    np.savez(buffer, trial=np.frombuffer(text.encode(), dtype=np.uint8), predictions=trial.predictions)
    write_bytes(path, buffer.getvalue())
