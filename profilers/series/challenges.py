"""What makes a set of series hard to forecast."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from profilers.model import Challenge
from profilers.names import listed
from profilers.statistics import ramp

SERIES_MEASURED = 12
POINTS_MEASURED = 20_000
LEAST_POINTS = 8
# For each tag: its figure, where that starts to matter, where it is severe, and the evidence.
PATTERNS = {
    "trend": ("trend", 0.25, 0.8, "a straight line explains {trend:.0%} of the variance"),
    "seasonality": (
        "season",
        0.08,
        0.5,
        "a cycle of {period:.4g} steps explains {season:.0%} of the variance around the trend",
    ),
    "random-walk": ("memory", 0.8, 0.98, "around the trend, successive values correlate at {memory:.2f}"),
    "level-shift": (
        "shift",
        0.3,
        0.7,
        "one jump removes {shift:.0%} of the error that a straight line leaves",
    ),
    "intermittent": ("zeros", 0.3, 0.8, "{zeros:.0%} of the values are zero"),
}


def pattern_challenges(
    target: str, steps: np.ndarray, y: np.ndarray, series: np.ndarray, periods: list[float]
) -> Iterator[Challenge]:
    """Each figure is the median over series spread from the longest to the middling."""
    known = np.isfinite(y)
    steps, y, series = steps[known], y[known], series[known]
    sizes = pd.Series(series).value_counts()
    longer = sizes[sizes >= max(LEAST_POINTS, sizes.median())].index if len(sizes) else []
    measured = []
    for key in longer[:: 1 + len(longer) // SERIES_MEASURED]:
        values = pd.Series(y[series == key]).groupby(steps[series == key]).mean().iloc[-POINTS_MEASURED:]
        if len(values) >= LEAST_POINTS and values.nunique() > 1:
            measured.append(measure_series(values.index.to_numpy(), values.to_numpy(), periods))
    if not measured:
        return
    table = pd.DataFrame(measured)
    figures = {**table.median().to_dict(), "period": table["period"][table["season"].idxmax()]}
    for tag, (figure, mild, severe, evidence) in PATTERNS.items():
        if figures[figure] >= mild:
            shown = {
                name: round(float(value), 3) for name, value in figures.items() if f"{{{name}:" in evidence
            }
            yield Challenge(
                tag, evidence.format(**figures), ramp(figures[figure], mild, severe), target, (), shown
            )


def measure_series(t: np.ndarray, y: np.ndarray, periods: list[float]) -> dict[str, float]:
    t, z, n = t - t[0], (y - y.mean()) / y.std(), len(y)
    rest = z - np.polyval(np.polyfit(t / t[-1], z, 1), t / t[-1])
    left = float(rest @ rest) + 1e-9
    before = np.arange(3, n - 2)
    after_jump = n - np.max(np.cumsum(z)[before - 1] ** 2 * n / (before * (n - before)))
    # A wandering series has a best jump too, but much of the wandering is left around it.
    moves = float(np.sum(np.diff(z) ** 2))
    season, period = max(
        [(0.0, 0.0), *((cycle_strength(t, rest, p), p) for p in periods if t[-1] >= 1.8 * p)]
    )
    if season < 0.1 and (found := strongest_period(t, rest)):
        season, period = max((season, period), (cycle_strength(t, rest, found) - 0.25, found))
    return {
        "trend": 1 - left / n,
        "season": season,
        "period": period,
        "memory": float(rest[1:] @ rest[:-1]) / left * (1 - season),
        "shift": 1 - after_jump / left if after_jump < 3 * moves else 0.0,
        "zeros": float(np.mean(y == 0)) if y.min() >= 0 else 0.0,
    }


def cycle_strength(t: np.ndarray, rest: np.ndarray, period: float) -> float:
    """The share of the variance around a moving average that the other cycles' values predict."""
    start, stop = np.searchsorted(t, [t - period / 2 - 1e-6, t + period / 2 - 1e-6])
    total = np.r_[0, np.cumsum(rest)]
    phases = int(min(round(period), 24))
    cells = pd.Series(rest - (total[stop] - total[start]) / np.maximum(stop - start, 1))
    position = np.round(t / period * phases).astype("int64")
    same, own = cells.groupby(position % phases), cells.groupby(position)
    others = (same.transform("sum") - own.transform("sum")) / (same.transform("size") - own.transform("size"))
    return float(
        1 - np.sum((cells - others.fillna(0).replace([np.inf, -np.inf], 0)) ** 2) / (cells @ cells + 1e-9)
    )


def strongest_period(t: np.ndarray, rest: np.ndarray) -> float | None:
    """The periodogram's peak among cycles that repeat at least four times."""
    even = np.linspace(0, t[-1], len(t))
    power = np.abs(np.fft.rfft(np.interp(even, t, rest), 8 * len(t)))
    rates = np.fft.rfftfreq(8 * len(t), even[1])
    peak = int(np.argmax(power * (rates * t[-1] >= 4)))
    return float(1 / rates[peak]) if 0 < rates[peak] <= 0.5 and power[peak] >= 0.8 * power.max() else None


def shape_challenges(series: dict[str, Any]) -> Iterator[Challenge]:
    """Those that follow from the timestamps and keys alone."""

    def found(tag: str, evidence: str, severity: float, figure: str, columns: Any = ()) -> Challenge:
        return Challenge(tag, evidence, severity, None, tuple(columns), {figure: float(series[figure])})

    if series["count"] > 1:
        evidence = f"{series['count']:,} series, by {listed(series['entities'])}"
        yield found("many-series", evidence, ramp(series["count"], 2, 30), "count", series["entities"])
    if series["length"] < 36:
        evidence = f"the median series has {series['length']:,} points"
        yield found("short-series", evidence, ramp(-series["length"], -36, -8), "length")
    if series["uneven"] >= 0.05:
        evidence = f"{series['uneven']:.0%} of the intervals differ from the usual {series['frequency']}"
        yield found("time-gaps", evidence, ramp(series["uneven"], 0.05, 0.8), "uneven", [series["time"]])
    if (share := series["horizon"] / max(series["span"], 1)) >= 0.2:
        evidence = f"the horizon of {series['horizon']:,} steps is {share:.0%} of the history"
        yield found("long-horizon", evidence, ramp(share, 0.2, 0.6), "horizon")
    if known := series["known"]:
        yield Challenge("known-future", f"the rows to predict have {listed(known)}", 0.9, None, tuple(known))
    if series["events"]:
        evidence = f"rows are events, not a regular series; {series['repeats']:.0%} repeat a timestamp"
        yield found("event-table", evidence, 0.8, "repeats")
