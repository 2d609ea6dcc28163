"""What the parts of the harness agree on: settings, tasks, scores and suites."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

Row = dict[str, Any]
"""One line of results.jsonl."""


@dataclass(frozen=True)
class Settings:
    """Everything that can change a score, as JSON values. Paths are absolute."""

    suite: str = "dare"
    solver: str = "prism"
    budget: float = 300.0
    trials: int | None = None
    seed: int = 0
    threads: int = 1
    model: str | None = None
    token_cap: int | None = None
    reply_tokens: int | None = None
    reasoning_effort: str | None = None
    allow_unisolated: bool = False
    skills: str | None = None
    sandbox: str | None = None
    python: str | None = None
    answers: str | None = None
    withhold_data: bool = False
    options: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    """`name` and `variant` identify a task, and `type` is its column in tables.

    `folder` is where its output goes, under the results folder. A solver is told `name`, `question` and
    `brief`, and gets copies of `files`; what a suite needs for scoring stays in the suite.
    """

    name: str
    variant: str
    type: str
    folder: str
    question: str
    files: Mapping[str, Path] = field(default_factory=dict)
    brief: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Score:
    """`value` runs from 0 to 1. None means that no answer could be scored here, and is left out of means.

    `valid` says that the output was well formed, however wrong; `note` says why not. `facts` join the row.
    """

    value: float | None
    valid: bool = True
    note: str = ""
    facts: Mapping[str, Any] = field(default_factory=dict)


class Suite(ABC):
    """A benchmark: it lists tasks and scores their output. It never runs a solver."""

    types: ClassVar[Sequence[str]] = ()
    """The order of the columns in tables."""

    def __init__(self, data: Path | None, settings: Settings) -> None:
        self.settings = settings

    @classmethod
    def default_solver(cls, settings: Settings) -> str:
        return "prism"

    @abstractmethod
    def tasks(self, subset: str) -> list[Task]:
        """Every suite knows the subset `all`, and raises InputError for one that it does not know."""

    @abstractmethod
    def score(self, task: Task, output: Path) -> Score:
        """Score what a solver left in the folder `output`, which may not exist. Called from many threads."""

    @abstractmethod
    def digest(self) -> str:
        """Identifies the task set, so that a run does not resume on another."""

    def secrets(self) -> list[Path]:
        """The files and folders that hold answers, to be hidden from plug-in solvers."""
        return []

    def details(self, rows: Sequence[Row]) -> list[str]:
        """Lines to print above the table of scores, also when outputs are scored afresh."""
        return []

    def remarks(self, rows: Sequence[Row]) -> list[str]:
        """Lines to print under the table of scores."""
        return []

    def close(self) -> None:  # noqa: B027 (most suites hold nothing)
        """Release whatever scoring opened."""
