"""The keys to forecast for `--horizon`, spelled as the training table spells its own."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from profilers.errors import InputError
from profilers.series.timeline import Timeline

MOST_ROWS = 5_000_000
ZONE = re.compile(r"(?:Z|([-+])(\d\d):?(\d\d)?)$")


def future_rows(timeline: Timeline, raw: pd.DataFrame, steps: int) -> pd.DataFrame:
    """Every series of `raw` at each of the `steps` times after the end of the history."""
    series = raw[timeline.entities].drop_duplicates() if timeline.entities else pd.DataFrame(index=[0])
    if len(series) * steps > MOST_ROWS:
        raise InputError(f"--horizon {steps} asks for more than {MOST_ROWS:,} rows of forecasts.")
    reading, cells = timeline.plan["time"], raw[timeline.time].dropna()
    layout = reading["formats"][0] if reading["formats"] else None
    zone, shift = "", pd.Timedelta(0)
    if layout and "%z" in layout and (found := ZONE.search(str(cells.iloc[-1]).strip())):
        zone = found[0]
        # Periods of --resample are in UTC; otherwise the calendar is the one that the file was written in.
        if timeline.plan["rule"]:
            zone = "+00:00"
        elif found[1]:
            shift = int(f"{found[1]}1") * pd.Timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
    try:
        times = next_times(
            pd.DatetimeIndex(timeline.history[timeline.time].unique()) + shift, timeline, steps
        )
        if times[-1].year > 2261:
            raise OverflowError
    except (OverflowError, ValueError):
        raise InputError(f"--horizon {steps} reaches beyond the year 2261.") from None
    spelled = pd.DataFrame({timeline.time: spell(times, layout, zone)})
    return series.merge(spelled, how="cross")[[timeline.time, *timeline.entities]]


def next_times(past: pd.DatetimeIndex, timeline: Timeline, steps: int) -> pd.DatetimeIndex:
    last, spacing = past[-1], timeline.spacing
    if rule := timeline.plan["rule"]:
        return pd.date_range(last, periods=steps + 1, freq=rule)[1:]
    if spacing.months:
        day = 31 if past[-3:].is_month_end.all() else last.day
        return pd.DatetimeIndex(
            [last + pd.DateOffset(months=spacing.months * k, day=day) for k in range(1, steps + 1)]
        )
    step = pd.Timedelta(days=spacing.days).round("us")
    if spacing.days > 1 or timeline.plan["time"].get("counter") or last - past[0] < pd.Timedelta(weeks=3):
        return pd.date_range(last + step, periods=steps, freq=step)

    def slots(times: pd.DatetimeIndex) -> np.ndarray:
        return np.asarray(times.day_of_week * 24 + times.hour * (spacing.days < 1))

    # A day or an hour that the history skips week after week is a closing time, and is skipped here too.
    seen = np.bincount(slots(past), minlength=168)
    is_open = seen > 0 if np.median(seen[seen > 0]) >= 3 else np.ones(168, dtype=bool)
    found = past[:0]
    while len(found) < steps:
        more = pd.date_range(last + step, periods=max(steps, 1000), freq=step)
        found, last = found.append(more[is_open[slots(more)]]), more[-1]
    return found[:steps]


def spell(times: pd.DatetimeIndex, layout: str | None, zone: str) -> list[object]:
    if layout is None:
        return list(times)
    if layout.startswith("epoch-"):
        unit = pd.Timedelta(1, layout.removeprefix("epoch-"))
        return [f"{count:.15g}" for count in (times - pd.Timestamp(0)) / unit]
    return [time.strftime(layout.replace("%z", zone).replace("%q", str(time.quarter))) for time in times]
