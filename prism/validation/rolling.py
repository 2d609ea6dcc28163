"""Folds cut by time, so that a model is never trained on anything later than what it is scored on."""

from __future__ import annotations

import numpy as np

from prism.validation.folds import Fold

# Shares of the distinct timestamps. A longer backtest would leave too little to learn from.
LONGEST_BACKTEST = 0.3
LONGEST_GAP = 0.1
EARLIEST_ORIGIN = 0.45
# Further origins are added until the backtests hold this many rows.
ENOUGH_ROWS = 150
MOST_ORIGINS = 10


def rolling_folds(days: np.ndarray, horizon: float | None, gap: float = 0.0, origins: int = 3) -> list[Fold]:
    """Rolling-origin folds, the latest first.

    Each validates on the rows from `gap` to `horizon` days after its origin, as far as the history allows.
    Without a horizon it takes a sixth of the timestamps. Rows with one timestamp stay together.
    """
    times, place = np.unique(days, return_inverse=True)
    count = len(times)
    if count < 3:
        return [Fold(np.flatnonzero(place == 0), np.flatnonzero(place == 1))] if count == 2 else []

    def timestamps_within(length: float) -> int:
        # The margin absorbs months of unequal length and changes of the clocks.
        return int(np.sum(times > times[-1] - length + 0.25 * np.median(np.diff(times))))

    skipped = min(timestamps_within(gap), int(LONGEST_GAP * count))
    reach = count // 6 + skipped if horizon is None else timestamps_within(horizon)
    reach = max(min(reach, int(LONGEST_BACKTEST * count)), skipped + 1)
    latest = count - reach
    earliest = min(max(int(EARLIEST_ORIGIN * count), 2), latest)
    rows_each = (reach - skipped) * len(days) / count
    origins = int(np.clip(np.ceil(ENOUGH_ROWS / rows_each), origins, max(origins, MOST_ORIGINS)))
    # Windows may overlap, but origins much closer than that would only repeat each other.
    origins = min(origins, 1 + int((latest - earliest) / max(reach / 3, 1)))
    stride = min(reach, (latest - earliest) // max(origins - 1, 1))
    return [
        Fold(
            np.flatnonzero(place < origin),
            np.flatnonzero((place >= origin + skipped) & (place < origin + reach)),
        )
        for origin in (latest - stride * k for k in range(origins))
    ]
