"""An author turns retrieved skills into blocks. All that follows is the same for every author."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

from prism.trials.journal import Proposal, Trial
from prism.trials.pipeline import Block, Pipeline
from prism.validation.task import Task
from profilers.model import Profile
from skills_kb import Hit, Skill


@dataclass(frozen=True)
class Brief:
    """What an author is told.

    `stage` is None when the first pipeline is wanted, and `hits` then covers every stage. `base` is the
    trial to refine; None before anything was scored. `ablation` is each stage's measured share of the
    fall in loss. `deadline` is on `time.monotonic`.
    """

    task: Task
    profile: Profile
    stage: str | None
    base: Trial | None
    trials: list[Trial]
    hits: list[Hit]
    ablation: dict[str, float]
    deadline: float

    @property
    def pipeline(self) -> Pipeline:
        """What a new block is added to. Postprocess blocks stand alone, after the ensemble."""
        return self.base.pipeline if self.base and self.stage != "postprocess" else Pipeline()


class AuthorStopped(Exception):
    """The author can write no more. `failed` is false if it only used up its allowance."""

    def __init__(self, reason: str, *, failed: bool) -> None:
        super().__init__(reason)
        self.failed = failed


class Author(Protocol):
    """Any method may raise AuthorStopped."""

    name: str

    def study(self, profile: Profile) -> Profile:
        """The profile, with whatever the author can add to it. Called once in each process."""
        ...

    def propose(self, brief: Brief) -> list[Proposal]: ...

    def repair(self, brief: Brief, trial: Trial) -> Proposal | None:
        """The failed trial's proposal with `trial.failed_block` rewritten, or None to give up."""
        ...


def skill_block(skill: Skill, variant: dict[str, Any] | None = None) -> Block:
    params = {**(variant or {}), **({"forecaster": True} if skill.forecaster else {})}
    return Block(skill.stage, skill.name, skill.code or "", params, "skill", (skill.name,))
