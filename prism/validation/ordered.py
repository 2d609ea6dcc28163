"""The splitter for a table whose rows to predict come later."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from prism.validation.folds import Fold, Split, chained
from profilers.structure.clocks import Clock, Later

# Shares of the rows. A fold scores a window as long as the horizon, within these bounds: a shorter one says
# too little, and a longer one leaves too little to learn from.
SHORTEST_WINDOW, LONGEST_WINDOW = 0.05, 0.3
ENOUGH_ROWS = 100
UNKNOWN_HORIZON = 0.15
# The latest fold starts no earlier than this, even if that cuts its window short, since it is the one whose
# training rows are most like the final fit's.
LATEST_START, EARLIEST_START = 0.8, 0.5
LEAST_TRAINING = 0.25
# With new groups too, each fold holds out one part in this many.
GROUP_PARTS = 3


@dataclass(frozen=True, eq=False)
class TimeFolds:
    """Each fold trains on the rows before some time, skips the gap, and is scored over about the horizon.

    `times` are the rows' own, and `groups` their group codes if the rows to predict are from new ones too.
    """

    later: Later
    times: np.ndarray
    groups: np.ndarray | None = None
    grouping: str = ""

    def split(self, folds: int) -> Split:
        times, clock = np.nan_to_num(self.times, nan=-np.inf), self.later.clock
        ranked = np.sort(times[np.isfinite(times)])
        if not len(ranked) or ranked[0] == ranked[-1]:
            return Split([], "none: the rows have a single time", "time")
        made, gaps = [], []
        for number, (start, end) in enumerate(self.windows(ranked)):
            before = ranked[ranked < start]
            gaps.append(
                min(self.later.gap, max(0, start - before[int(LEAST_TRAINING * len(before))]) * 0.999)
            )
            train, valid = times < start - gaps[-1], (times >= start) & (times <= end)
            if self.groups is not None:
                held = self.groups % GROUP_PARTS == number % GROUP_PARTS
                train, valid = train & ~held, valid & held
            if train.any() and valid.any():
                # In order of time, so that the parts from which noise is estimated are stretches of time.
                rows = np.flatnonzero(valid)
                made.append(Fold(np.flatnonzero(train), rows[np.argsort(times[rows], kind="stable")]))
        if not made:
            return Split([], "none: no group has rows at several times", "time")
        ahead = max(times[fold.valid].max() - times[fold.train].max() for fold in made)
        text = f"time folds along {clock}, up to {clock.span(ahead)} ahead"
        text += f" after a gap of {clock.span(max(gaps))}" if max(gaps) else ""
        text += " (the most that the rows allow)" if 0 < max(gaps) < 0.99 * self.later.gap else ""
        text += f" and {self.grouping}" if self.groups is not None else ""
        # One stretch of time may be unusual, so the search always sees two.
        used, kind = max(folds, 2), "time" if self.groups is None else "time+group"
        return Split(made[:used], text, kind, made[used:], periods_of(made, times, clock))

    def windows(self, ranked: np.ndarray) -> list[tuple[float, float]]:
        """Each fold's first and last time to score, the latest first."""
        rows, (_, gap, horizon) = len(ranked), self.later
        share = UNKNOWN_HORIZON if horizon is None else float(np.mean(ranked > ranked[-1] - (horizon - gap)))
        share = min(max(share, SHORTEST_WINDOW, ENOUGH_ROWS / rows), LONGEST_WINDOW)
        latest = max(1 - share, LATEST_START)
        count = 5 if 4 * share <= latest - EARLIEST_START else 3
        second = ranked[np.searchsorted(ranked, ranked[0], side="right")]
        windows: dict[float, float] = {}
        for start in np.linspace(latest, max(EARLIEST_START, latest - (count - 1) * share), count):
            first = max(ranked[min(round(start * rows), rows - 1)], second)
            windows.setdefault(first, max(first, ranked[min(round((start + share) * rows), rows) - 1]))
        return list(windows.items())

    def inner(self, rows: np.ndarray, parts: int) -> list[Fold]:
        return chained(self.times[rows], parts)


def periods_of(folds: list[Fold], times: np.ndarray, clock: Clock) -> list[dict[str, str]]:
    ends = ((times[train].max(), times[valid].min(), times[valid].max()) for train, valid in folds)
    names = ("trained_until", "scored_from", "scored_until")
    return [dict(zip(names, map(clock.spell, three), strict=True)) for three in ends]
