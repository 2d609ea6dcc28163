"""Size the search to the table and the budget. Nothing here reads the clock, so a run can be repeated."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

SPLITS = 5
# One boosting round of one tree on one thread: a fixed part, and a part for each cell.
TREE_SECONDS = 3e-4
CELL_SECONDS = 8e-9
# In a wide table, scanning each column's histogram for splits outweighs filling it.
WIDE_COLUMNS = 250
COLUMN_SECONDS = 4e-6
ROUNDS_AT_FULL_EFFORT = 1000
LEAST_EFFORT = 0.08
# A fit that is shorter than this saves little of its job's time, and costs accuracy.
SHORT_FIT_SECONDS = 0.12
MOST_SEARCH_CELLS = 6_000_000


@dataclass(frozen=True)
class Sizing:
    """`rows` are searched on, in `folds` folds of `SPLITS`-fold splits. `fit_seconds` is the expected time
    of one gradient-boosting fit on them."""

    rows: int
    folds: int
    effort: float
    fit_seconds: float


def cell_speed(X: pd.DataFrame, classes: int) -> float:
    """How much quicker than `CELL_SECONDS` these cells are. Boosting skips a column's zeros and blanks, and
    a class's trees soon have little to learn from most rows."""
    numbers = X.iloc[:: 1 + len(X) // 500].select_dtypes("number").to_numpy(dtype=float)
    skipped = np.clip(1 - 2 * (np.nan_to_num(numbers) != 0).mean(axis=0), 0, 1).sum()
    return float(2 * (X.shape[1] + 10) / (X.shape[1] - skipped + 10) * max(1, classes - 1) ** 0.15)


def size_search(
    rows: int, columns: int, classes: int, seconds: float, cores: int, speed: float | None = None
) -> Sizing:
    """`seconds` is this target's share of the budget. The first release had no `speed`."""

    def round_seconds(rows: int, speed: float = speed or 1) -> float:
        scanning = COLUMN_SECONDS * max(0, columns - WIDE_COLUMNS)
        filling = rows * (columns + 10) * CELL_SECONDS / speed
        return (classes if classes > 2 else 1) * (TREE_SECONDS + scanning + filling)

    work = seconds * min(cores, 8)
    one_fit = max(work / 24, min(work / 8, SHORT_FIT_SECONDS) if speed else 0)
    searched = min(rows, max(MOST_SEARCH_CELLS // (columns + 10), 2000))
    while searched > 1000 and round_seconds(searched) * 120 > one_fit:
        searched = int(searched * 0.85)
    if searched > 0.7 * rows:
        searched = rows
    # A sample's pipelines are refitted on all rows, so their caps must suit that fit too.
    rounds = min(one_fit / round_seconds(searched), work / 2.5 / round_seconds(rows))
    effort = round(min(1.0, max(LEAST_EFFORT, rounds / ROUNDS_AT_FULL_EFFORT)), 2)
    rounds = min(effort * ROUNDS_AT_FULL_EFFORT, 150 + rows / 20)
    wanted = 2 * SPLITS if rows < 300 else SPLITS if searched < 5000 else 3 if searched < 15000 else 2
    # Speed buys more trials, and not more folds.
    affordable = max(1, int(work / 20 / (rounds * round_seconds(searched, 1))), min(SPLITS, 1500 // searched))
    return Sizing(searched, min(wanted, affordable), effort, rounds * round_seconds(searched))
