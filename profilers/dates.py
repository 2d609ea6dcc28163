"""Find the one reading of a column of dates. `profilers.parsing.parse_dates` applies it."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from profilers.errors import InputError
from profilers.names import words
from profilers.parsing import MISSING_WORDS, distinct_cells, parse_dates, tidy_date

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
WORDS = {
    **dict.fromkeys(MONTHS, "%B"),
    **dict.fromkeys(WEEKDAYS, "%A"),
    **dict.fromkeys((month[:3] for month in MONTHS), "%b"),
    **dict.fromkeys((day[:3] for day in WEEKDAYS), "%a"),
}
CLOCK = re.compile(
    r"(?P<date>.+?)(?P<gap>,? (?:at |- )?|[T_])\d\d?:\d\d(?P<seconds>:\d\d)?(?P<fraction>[.,]\d+)?"
    r"(?P<half> ?[AaPp][Mm])?(?P<zone> ?(?:Z|[-+]\d\d(?::?\d\d)?))?"
)
COMPACT = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
DATE_NAME = re.compile(r"(?i)date|time|day|month|period|datum|fecha|(^|_)(dt|ds|ts|at)$")
ORDERS = {"day": ("%d", "%m"), "month": ("%m", "%d")}
SAMPLE = 300


def infer_dates(
    values: pd.Series, *, dayfirst: bool | None = None, unattended: bool = False, required: bool = False
) -> dict[str, Any] | None:
    """The column's reading, as `Column.parse` holds it, or None if these are not dates.

    `formats` lists `strptime` formats, the commonest first. `required` says that the column is known to
    hold times, so that bare years, year-months and epoch seconds count. If day and month cannot be told
    apart this raises, or when `unattended` takes the likelier order and sets `guessed`.
    """
    if pd.api.types.is_datetime64_any_dtype(values):
        return {"formats": []}
    cells = [cell for cell in distinct_cells(values)[1] if cell and cell not in MISSING_WORDS]
    sample = [tidy_date(cell) for cell in cells[:: max(1, len(cells) // SAMPLE)] if len(cell) < 50]
    if not sample:
        return None
    serials = [float(cell) for cell in sample if re.fullmatch(r"\d{5}(\.\d+)?", cell)]
    if len(serials) == len(sample) and is_serial_date(str(values.name), min(serials), max(serials)):
        return {"formats": ["serial"]}
    if sum(cell.isdigit() for cell in sample) > 0.9 * len(sample):
        return _digit_reading(sample, str(values.name), required)
    shapes = Counter(re.sub(r"\d", "0", cell) for cell in sample)
    layouts = {order: _layouts(shapes, order) for order in ("day", "month", "year")}
    if layouts["day"].total() < (0.5 if required else 0.8) * len(sample):
        return None
    readings = {order: {"formats": [f for f, _ in found.most_common(12)]} for order, found in layouts.items()}
    if readings["day"] == readings["month"]:
        read = ~np.isnat(parse_dates(pd.Series(sample, dtype=object), readings["day"]))
        return readings["day"] if read.mean() >= 0.5 else None
    return _choose_order(pd.Series(cells, dtype=object, name=values.name), readings, dayfirst, unattended)


def is_serial_date(name: str, low: float, high: float) -> bool:
    """Spreadsheets count days from 1900. Only the name tells such a date from an amount."""
    return 10_000 <= low <= high < 60_000 and bool({"date", "datetime", "datum", "fecha"} & set(words(name)))


def _digit_reading(sample: list[str], name: str, required: bool) -> dict[str, Any] | None:
    """Bare digits are dates only if nearly all are valid ones, and the shorter forms need a reason."""
    length = Counter(map(len, sample)).most_common(1)[0][0]
    named = required or bool(DATE_NAME.search(name))
    layouts = [COMPACT[length]] if length in COMPACT else []
    if not (required or (named and length > 4) or (length == 8 and len(sample) >= 10)):
        return None
    layouts += {9: ["epoch-s"], 10: ["epoch-s"], 12: ["epoch-ms"], 13: ["epoch-ms"]}.get(length, [])
    for layout in layouts:
        years = pd.Series(parse_dates(pd.Series(sample, dtype=object), {"formats": [layout]})).dt.year
        first = 1678 if required else 1990 if layout.startswith("epoch") else 1900
        if years.between(first, 2261 if required else 2050).mean() >= 0.95:
            return {"formats": [layout]}
    return None


def _layouts(shapes: Counter[str], order: str) -> Counter[str]:
    found: Counter[str] = Counter()
    for shape, count in shapes.items():
        clock = CLOCK.fullmatch(shape)
        if layout := _date_layout(clock["date"] if clock else shape, order):
            found[layout + (_clock_layout(clock) if clock else "")] += count
    return found


def _clock_layout(clock: re.Match[str]) -> str:
    return "".join(
        [
            clock["gap"] + ("%I:%M" if clock["half"] else "%H:%M"),
            ":%S" if clock["seconds"] else "",
            clock["fraction"][0] + "%f" if clock["fraction"] else "",
            clock["half"][:-2] + "%p" if clock["half"] else "",
            (" %z" if clock["zone"][0] == " " else "%z") if clock["zone"] else "",
        ]
    )


def _date_layout(shape: str, order: str) -> str | None:
    """The format for a date whose digits are all 0. `order` says what comes first where that is open."""
    if shape == "0" * 8:
        return COMPACT[8]
    if basic := re.fullmatch(r"0{8}T(0{4}|0{6})(Z?)", shape):  # ISO 8601 without its separators
        return f"{COMPACT[8]}T{'%H%M%S'[: len(basic[1])]}{basic[2]}"
    if re.fullmatch(r"0000[- ]?Q0|Q0[-/ ]?0000", shape):
        return shape.replace("Q0", "Q%q", 1).replace("0000", "%Y")
    parts = [WORDS.get(part.lower(), part) for part in re.findall(r"0+|[A-Za-z]+|.", shape)]
    if not all(re.fullmatch(r"%\w|0|00|0000|[-/., M年月日]", part) for part in parts):
        return None
    sizes = tuple(4 if len(part) == 4 else 2 for part in parts if part[0] == "0")
    fields: dict[tuple[int, ...], tuple[str, ...]]
    if "%b" in parts or "%B" in parts:
        fields = {(2, 4): ("%d", "%Y"), (4, 2): ("%Y", "%d"), (2, 2): ("%d", "%y"), (4,): ("%Y",)}
        fields |= {(2,): ("%y",)} if re.fullmatch("[A-Za-z]+-00", shape) else {}
    else:
        first = ORDERS.get(order, ORDERS["day"])
        fields = {(4, 2, 2): ("%Y", "%m", "%d"), (2, 2, 4): (*first, "%Y")}
        if "." not in parts:  # 2020.5 is a number
            fields |= {(4, 2): ("%Y", "%m"), (2, 4): ("%m", "%Y")}
        if shape.endswith("00") and ("." not in parts or shape == "00.00.00"):  # 1.2.10 is a version
            fields[2, 2, 2] = ("%y", "%m", "%d") if order == "year" else (*first, "%y")
    if sizes not in fields:
        return None
    remaining = iter(fields[sizes])
    return "".join(next(remaining) if part[0] == "0" else part for part in parts)


def _choose_order(
    cells: pd.Series, readings: dict[str, dict[str, Any]], dayfirst: bool | None, unattended: bool
) -> dict[str, Any] | None:
    if dayfirst is not None:
        return readings["day" if dayfirst else "month"]
    cells = cells.iloc[:: max(1, len(cells) // 20_000)]
    distinct = {order: r for order, r in readings.items() if order != "year" or r != readings["day"]}
    dates = {order: parse_dates(cells, reading) for order, reading in distinct.items()}
    read = {order: float(np.mean(~np.isnat(found))) for order, found in dates.items()}
    best = max(read, key=read.__getitem__)
    if read[best] < 0.5:
        return None
    differ = ~np.isnat(dates["day"]) & (dates["day"] != dates["month"])
    # Nobody writes the month first with points.
    if best == "year" or read["day"] != read["month"] or not differ.any() or "%d." in str(readings["day"]):
        return readings[best]
    if not unattended:
        raise InputError(
            f"In the column {cells.name!r}, day and month cannot be told apart: {cells[differ].iloc[0]} "
            "reads both ways, and so does every other date. Give --dayfirst or --monthfirst."
        )
    likelier = min(("month", "day"), key=lambda order: _unevenness(dates[order]))
    return {**readings[likelier], "guessed": f"{likelier} first"}


def _unevenness(dates: np.ndarray) -> float:
    """The wrong order bunches dates at the start of each year or month, with long gaps between."""
    gaps = np.diff(np.unique(dates[~np.isnat(dates)])).astype("float64")
    return round(float(gaps.max() / np.median(gaps))) if len(gaps) else 1.0
