"""The wall-clock budget."""

from __future__ import annotations

import time


class Clock:
    """Times are on `time.monotonic`. `started` may lie in the past, so that start-up counts."""

    def __init__(self, budget: float, started: float | None = None) -> None:
        self.budget = budget
        self.started = time.monotonic() if started is None else started
        # Work ends a little early: the record, the report and the exit are inside the budget too.
        self.deadline = self.started + budget - min(1.0 + budget / 100, budget / 4, 5.0)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def remaining(self) -> float:
        return self.deadline - time.monotonic()
