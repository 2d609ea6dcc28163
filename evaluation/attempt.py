"""A solver's view of one task."""

from __future__ import annotations

import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evaluation.model import Settings
from skills_kb.files import write_bytes, write_json

if TYPE_CHECKING:
    from prism.llm.client import Client
    from prism.sandbox import Sandbox

ANSWER = "answer.txt"
EXCHANGES = "llm.jsonl"


@dataclass
class Attempt:
    """A solver is a function of one Attempt, called in a process of its own.

    It reads `question` and `files` (private copies, by name) and writes its output, such as
    `prediction.csv`, into `out`. The files directly in `out` are kept and scored, even if the solver then
    fails or is stopped. `scratch` is thrown away. On a real task, `brief` holds the question as data.
    """

    name: str
    question: str
    files: dict[str, Path]
    out: Path
    scratch: Path
    settings: Settings
    deadline: float
    brief: dict[str, Any] = field(default_factory=dict)
    _marks: dict[str, Any] = field(default_factory=dict, repr=False)
    _opened: ExitStack = field(default_factory=ExitStack, repr=False)

    @cached_property
    def llm(self) -> Client:
        """The run's model. It stops at the deadline and the token cap, and saves the trajectory."""
        return self._opened.enter_context(open_llm(self.settings, self.deadline, self.out / EXCHANGES))

    def sandbox(self, **options: Any) -> Sandbox:
        """A new sandbox for generated code, closed when the solver ends. See `open_sandbox` for options."""
        from prism.sandbox import open_sandbox

        sandbox = open_sandbox(1, url=self.settings.sandbox, **options)
        self._opened.callback(sandbox.close)
        return sandbox

    def answer(self, text: str) -> None:
        """Hand in the output of a task that asks for text: DS-1000's code, or DSGym's answer."""
        write_bytes(self.out / ANSWER, text.encode(errors="replace"))

    def close(self) -> None:
        self._opened.close()

    def remaining(self) -> float:
        """Seconds left of the budget."""
        return max(0.0, self.deadline - time.monotonic())

    def mark(self, **facts: Any) -> None:
        """Add JSON values to this task's line of results.jsonl. Saved at once, so they outlive a kill."""
        self._marks.update(facts)
        write_json(marks_file(self.scratch), self._marks)


def marks_file(scratch: Path) -> Path:
    return scratch / ".marks.json"


def open_llm(settings: Settings, deadline: float | None = None, log: Path | None = None) -> Client:
    from prism.llm.client import REPLY_TOKENS, Client

    if settings.model is None:
        raise ValueError("the solver needs an LLM: add --model NAME")
    return Client(
        settings.model,
        deadline=deadline,
        token_cap=settings.token_cap,
        log=log,
        reply_tokens=settings.reply_tokens or REPLY_TOKENS,
        reasoning_effort=settings.reasoning_effort,
        call_seconds=settings.budget,
    )
