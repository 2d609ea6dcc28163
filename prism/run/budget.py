"""The run's time, and all the rules by which it is shared out."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

# Kept back from the final fits, for combining and writing their predictions.
COMBINE_SECONDS = 0.4
# A turn shorter than this could not finish a trial.
SHORTEST_TURN = 0.3
# The last script, the record, the report and the exit take as long as writing the record this many times.
CLOSING_RECORDS = 6


class Budget:
    """A ceiling on wall time. Deadlines are on `time.monotonic`; `started` may lie in the past, so that
    start-up counts.

    A `planned` budget is for `--trials`, where the clock may stop a run but not steer it: its allowances
    depend on the ceiling alone.
    """

    def __init__(self, seconds: float, started: float | None = None, *, planned: bool = False) -> None:
        self.seconds = seconds
        self.planned = planned
        self.started = time.monotonic() if started is None else started
        # Work ends a little early: the record, the report and the exit are inside the budget too.
        self.deadline = self.started + seconds - min(1.0 + seconds / 100, seconds / 4, 5.0)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def remaining(self) -> float:
        return self.deadline - time.monotonic()

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Time the writing of the record. The closing steps take a few times as long, which on a very wide
        table is more than was kept back for them."""
        started = time.monotonic()
        yield
        closing = CLOSING_RECORDS * (time.monotonic() - started)
        self.deadline = min(self.deadline, self.started + self.seconds - min(closing, self.seconds / 4))

    def share(self, fraction: float) -> float:
        """The deadline of a step that starts now and may take this fraction of the budget."""
        return time.monotonic() + fraction * self.seconds

    def index_wait(self) -> float:
        """How long a cold skill index is waited for. A planned run must rank as it would with a warm one."""
        return self.seconds * (0.5 if self.planned else 0.15)

    def search_deadline(self, final_fits: Sequence[float], *, bags: bool = False) -> float:
        """When the search must end for each target's final fit, of these lengths, to end in time. Where
        models are bagged, a second fit of the foremost gains more than the last few trials would."""
        fitting = sum(final_fits) + 0.8 * len(final_fits)
        if bags and not self.planned:
            return self.deadline - min(
                fitting + min(sum(final_fits), 0.08 * self.seconds), 0.45 * self.seconds
            )
        return self.deadline - min(fitting, 0.6 * self.seconds)

    def last_call(self, final_fit: float) -> float:
        """The latest end of a search that leaves time to choose the ensemble and for a fit this long."""
        return math.inf if self.planned else self.deadline - final_fit - 4 * COMBINE_SECONDS

    def lays_foundations(self) -> bool:
        """Whether features still go before models."""
        return self.planned or self.elapsed <= 0.35 * self.seconds

    def fills_turn(self, trials: float) -> bool:
        """Whether trials of this total length are enough for one turn. More would be proposed blind."""
        return not self.planned and trials >= self.seconds / 40

    def has_turn(self, deadline: float) -> bool:
        return time.monotonic() + SHORTEST_TURN <= deadline

    def favours_quick_authors(self) -> bool:
        """Their turns take seconds and a slow author's take minutes, so they get the first quarter."""
        return self.elapsed <= 0.25 * self.seconds

    def affords(self, trial: float, share: float, deadline: float) -> bool:
        """Whether to start a trial of this length for a target with this `share` of the seconds."""
        left = share if self.planned else deadline - time.monotonic()
        return trial < min(0.8 * left, 0.4 * share)

    def fold_limit(self, expected: float | None) -> float:
        """When a fold is given up on. `expected` is None for the first pipeline, which has to finish."""
        if expected is None:
            return self.seconds
        if self.planned:
            return self.seconds / 3
        return min(self.seconds / 3, max(self.seconds / 10, 3 + 5 * expected))

    def confirmation(self, search_deadline: float) -> float:
        """The time for scoring the finalists on more folds: what the search has left, within reason."""
        left = search_deadline - time.monotonic()
        return 0.2 * self.seconds if self.planned else min(left, 0.3 * self.seconds)

    def final_fit(self) -> float:
        """The time for fitting all the targets' ensembles on all rows."""
        return 0.55 * self.seconds if self.planned else self.remaining - 2 * COMBINE_SECONDS

    def fit_deadline(self, readjusting: float) -> float:
        """When a final fit is given up on. Class thresholds can be worth far more than a member, so time is
        left to set them again without it."""
        spare = 0 if self.planned else min(2 * readjusting, self.seconds / 20)
        return self.deadline - COMBINE_SECONDS - spare

    def bagging(self) -> float:
        """The time that bagged final fits may plan to take. The rest is for error, and for the report."""
        return 0.0 if self.planned else 0.9 * self.final_fit() - self.seconds / 30

    def adjustment_deadline(self, final_fit: float) -> float:
        """When the trials of postprocess blocks must end. A final fit is usually quicker than predicted."""
        return self.deadline - (0 if self.planned else 0.7 * final_fit) - COMBINE_SECONDS

    def adjustment_limit(self) -> float:
        return self.seconds / 10

    def importance_limit(self) -> float:
        """The longest fold whose pipeline is worth refitting to measure the columns' importance."""
        return min(self.seconds / 30, self.remaining / 3)
