"""Cells to typed values, by a reading that was fixed on the training rows.

Each cell is read on its own, so a row's values never depend on the rest of its file. The parsers that a run
needs are copied into its `pipeline.py`.
"""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

MISSING_WORDS = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "\\N", "NaT")
# Among numbers and dates these are always missing; as labels, even the words above may be meant.
NO_NUMBER = {word.lower() for word in MISSING_WORDS} | {
    *("none", "nil", "missing", "unknown", "?", "-", "--", "–", "—", ".", "..", "...", "n.a.", "n/d"),
    *("inf", "-inf", "+inf", "infinity", "-infinity", "#div/0!", "#value!", "#ref!", "#num!", "#name?"),
}
MAGNITUDES = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "bn": 1e9}
TRUTH_VALUES = {"true": 1.0, "false": 0.0}
WRITTEN_NUMBER = re.compile(
    r"(?P<before>[-+(]?\s*(?:(?:[A-Z]{1,2})?[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|INR|JPY|Rs\.?|Rp)?\s*[-+(]?)"
    r"(?P<digits>[0-9]{1,3}(?:[ '’][0-9]{3})+(?:[.,][0-9]+)?|[0-9][0-9.,]*|[.,][0-9]+)"
    r"(?P<exponent>[eE][-+]?[0-9]{1,3})?\s*(?P<unit>[^\s\d()+-][^\d()]{0,14})?(?P<after>[-)]?)"
)

BOUND = re.compile(r"(<=|>=|[<>≤≥])\s*(.+)")

# As pandas, Python, databases and ISO 8601 write a length of time.
DURATION = re.compile(r"(-?\d+ days?,? \+?)?\d+:[0-5]\d:[0-5]\d(\.\d+)?|-?P-?\d+DT\d+H\d+M[\d.]+S")


def plain_text(text: str) -> str:
    """One spelling for what looks the same: spaces, the minus sign, accents, full-width characters."""
    if not text.isascii():
        text = re.sub("[\uff01-\uff5e]", lambda m: chr(ord(m[0]) - 0xFEE0), text).replace("\u2212", "-")
        text = unicodedata.normalize("NFC", text)
    return " ".join(text.split())


def decimal_mark(digits: str) -> str | None:
    """The decimal mark that a number's own spelling shows, if it does.

    >>> [decimal_mark(digits) for digits in ("1.234,5", "1,234,567", "0,125", "1,234", "12")]
    [',', '.', ',', None, None]
    """
    marks = re.findall("[.,]", digits)
    if not marks or re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        return None
    if marks.count(marks[-1]) > 1:
        return "." if marks[-1] == "," else ","
    return marks[-1]


def split_number(text: str, decimal: str = ".") -> tuple[float, str]:
    """A written number's value and unit. `decimal` settles only what the spelling leaves open.

    >>> split_number("-$1,200"), split_number("1.234,5 km")
    ((-1200.0, ''), (1234.5, 'km'))
    >>> split_number("2 days 06:00:00")
    (2.25, 'days')
    """
    if DURATION.fullmatch(text.strip()):
        with suppress(ValueError, OverflowError):
            return pd.Timedelta(text.strip()) / pd.Timedelta(days=1), "days"
    match = WRITTEN_NUMBER.fullmatch(plain_text(text))
    if not match:
        return TRUTH_VALUES.get(text.strip().lower(), math.nan), ""
    whole, _, fraction = match["digits"].partition(decimal_mark(match["digits"]) or decimal)
    if not re.fullmatch(r"\d*|\d{1,3}(\D\d{2,3})*\D\d{3}", whole) or not re.fullmatch(r"\d*", fraction):
        return math.nan, ""
    value = float(re.sub(r"\D", "", whole) + f".{fraction}0{match['exponent'] or ''}")
    negative = re.search(r"[-(]", match["before"] + match["after"])
    return -value if negative else value, (match["unit"] or "").strip()


def read_number(text: str, decimal: str, expected_unit: str) -> float:
    value, unit = split_number(text, decimal)
    if unit in ("", expected_unit):
        return value
    if expected_unit:
        return math.nan
    return value / 100 if unit == "%" else value * MAGNITUDES.get(unit, 1.0)


def read_bound(text: str, decimal: str, expected_unit: str) -> float:
    """A bound, such as a laboratory's "<0.5", is read as the limit, or as just beyond it.

    >>> [round(read_bound(text, ".", ""), 6) for text in ("<0.5", ">= 20", "7")]
    [0.4995, 20.0, 7.0]
    """
    sign, limit = match.groups() if (match := BOUND.fullmatch(text)) else ("", text)
    value = read_number(limit, decimal, expected_unit)
    return value + {"<": -0.001, ">": 0.001}.get(sign, 0) * (abs(value) or 1)


def distinct_cells(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's code and the distinct cells as trimmed text. A missing cell's code is -1."""
    codes, cells = pd.factorize(values)
    return codes, [str(cell).strip() for cell in cells.tolist()]


def wide_numbers(frame: pd.DataFrame) -> dict[str, np.ndarray]:
    """What `parse_numbers` makes of the columns that are numbers already, if there are more of them than
    rows. Then a column at a time would be slow."""
    if frame.shape[1] <= len(frame):
        return {}
    numbers = frame.select_dtypes(["int64", "float64"])
    values = numbers.to_numpy("float64", na_value=np.nan).T
    return dict(zip(numbers, np.where(np.isinf(values), np.nan, values), strict=True))


def parse_numbers(values: pd.Series, spec: Mapping[str, Any]) -> np.ndarray:
    """Floats; what is infinite or no number is NaN."""
    if pd.api.types.is_numeric_dtype(values):
        numbers = np.asarray(values.array, dtype="float64")
    else:
        decimal = spec.get("decimal", ".")
        codes, cells = distinct_cells(values)
        plain = re.compile(r"-?[0-9]+(\.[0-9]+)?" if decimal == "." else "-?[0-9]+").fullmatch
        reader = read_bound if spec.get("bounds") else read_number
        read = [float(c) if plain(c) else reader(c, decimal, spec.get("unit", "")) for c in cells]
        numbers = np.array([*read, np.nan])[codes]
    return np.where(infinite, np.nan, numbers) if (infinite := np.isinf(numbers)).any() else numbers


def dates_in_format(cells: pd.Series, layout: str) -> pd.Series:
    """`layout` is a `strptime` format, where `Q%q` is a quarter; or ISO8601, epoch-s, epoch-ms or serial."""
    if layout == "serial":  # days as spreadsheets count them
        days = pd.to_numeric(cells.where(cells.str.fullmatch(r"\d{5}(\.\d+)?")), errors="coerce")
        return pd.to_datetime(((days - 25_569) * 86_400).round(), unit="s", utc=True)
    if layout.startswith("epoch-"):
        milliseconds = pd.to_numeric(cells, errors="coerce") * (1000 if layout == "epoch-s" else 1)
        return pd.to_datetime(milliseconds.where(milliseconds.abs() < 9e12), unit="ms", utc=True)
    if "%q" in layout:
        quarter = r"(?<=Q)[1-4]" if "Q%q" in layout else r"(?<=\|)\d+$"
        cells = cells.str.replace(quarter, lambda m: f"{3 * int(m[0]) - 2:02}", regex=True)
    if "%V" in layout:  # An ISO week is read as its Monday.
        cells, layout = cells + " 1", f"{layout} %u"
    if layout == "ISO8601":
        # pandas would take a bare number for a year, and "now" for the clock.
        cells = cells.where(cells.str.match(r"\d{4}-\d\d?-\d"))
    cells = cells.mask(cells.isin(["now", "today"]))
    return pd.to_datetime(cells, format=layout.replace("%q", "%m"), errors="coerce", utc=True)


def naive_utc(dates: pd.Series) -> np.ndarray:
    """Years that nanosecond timestamps cannot hold are missing, since many libraries overflow on them."""
    if dates.dt.tz is not None:
        dates = dates.dt.tz_convert(None)
    return dates.where(dates.dt.year.between(1678, 2261)).to_numpy(dtype="datetime64[us]")


def parse_dates(values: pd.Series, spec: Mapping[str, Any]) -> np.ndarray:
    """Timestamps in UTC, or on the local clock if `spec` has a `zone`; what cannot be read is NaT. ISO dates
    are always understood."""
    zone = spec.get("zone")
    if pd.api.types.is_datetime64_any_dtype(values):
        return naive_utc(values.dt.tz_convert(zone).dt.tz_localize(None) if values.dt.tz else values)
    codes, texts = distinct_cells(values)
    cells = pd.Series([tidy_date(text) for text in texts], dtype=object)
    dates = np.full(len(cells) + 1, np.datetime64("NaT"), dtype="datetime64[us]")
    for layout in dict.fromkeys([*spec.get("formats", ()), "ISO8601", "serial"]):
        unread = np.flatnonzero(np.isnat(dates[:-1]))
        if len(unread):
            dates[unread] = naive_utc(dates_in_format(cells.iloc[unread], layout))
    if zone:
        dates[:-1] = on_local_clock(dates[:-1], written_offsets(cells), zone)
    return dates[codes]


def written_offsets(cells: pd.Series) -> np.ndarray:
    """The minutes by which each time says that it is ahead of UTC; NaN where it does not say."""
    found = cells.astype(str).str.extract(r":\d\d[\d.,]*(?: ?[AaPp][Mm])? ?(?:(Z)|([-+])(\d\d):?(\d\d)?)$")
    minutes = 60 * found[2].astype(float) + found[3].astype(float).fillna(0)
    return minutes.where(found[1] != "-", -minutes).mask(found[0].notna(), 0).to_numpy()


def on_local_clock(universal: np.ndarray, minutes: np.ndarray, zone: str) -> np.ndarray:
    """A time is taken as written if its offset could be the zone's summer or winter, and else converted."""
    written = universal + np.nan_to_num(minutes).astype("timedelta64[m]")
    there = pd.DatetimeIndex(universal, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy()
    own = (minutes != 0) & (np.abs(written - there) <= np.timedelta64(1, "h"))
    return np.where(own | np.isnan(minutes) | (zone == "UTC"), written, there)


def time_cells(frame: pd.DataFrame, spec: Mapping[str, Any]) -> pd.Series:
    """A column of dates or, if `spec` names `parts` that the frame still has, those joined by bars."""
    if not spec.get("parts") or not set(spec["parts"]) <= set(frame):
        return frame[spec["name"]]
    first, *rest = (pd.Series(parse_strings(frame[name], {}), frame.index, "str") for name in spec["parts"])
    return first.str.removesuffix(" 00:00:00").str.cat(rest, sep="|")


def tidy_date(text: str) -> str:
    """Drop what `strptime` cannot read: "3rd", "Sept", " UTC", and the ".0" of a date stored as a float."""
    if text[:1].isdigit() and text[-1:].isdigit() and text[4:5] == "-":
        return text
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b|(?<=Sep)t\b| ?(UTC|GMT)$|(UTC|GMT)(?=[-+])", "", text)
    return re.sub(r"^(\d+)\.0$", r"\1", plain_text(text))


def parse_strings(values: pd.Series, spec: Mapping[str, Any]) -> np.ndarray:
    """Trimmed strings, NaN for missing. "3.0" is "3", as a code comes out of a column of floats."""
    codes, cells = distinct_cells(values)
    missing = {"", *spec.get("missing", ())}
    cells = [c[:-2] if c.endswith(".0") and c[:-2].lstrip("-").isdigit() else c for c in cells]
    cells = [c if c.isascii() else plain_text(c) for c in cells]
    return np.array([*(np.nan if c in missing else c for c in cells), np.nan], dtype=object)[codes]


def typed_frame(frame: pd.DataFrame, specs: Iterable[Mapping[str, Any]], decimal: str = ".") -> pd.DataFrame:
    """The columns that `specs` name, in that order, as floats, strings and dates, with a fresh index.
    `decimal` is the mark of the frame's file, for the columns that have none of their own."""
    columns: dict[str, Any] = {}
    ready = wide_numbers(frame)
    for spec in specs:
        if (name := spec["name"]) in ready and spec["kind"] == "numeric":
            columns[name] = ready[name]
        elif spec["kind"] in ("numeric", "numeric_text"):
            columns[name] = parse_numbers(frame[name], {"decimal": decimal, **spec})
        elif spec["kind"] == "date":
            columns[name] = parse_dates(time_cells(frame, spec), spec)
        else:
            columns[name] = pd.Series(parse_strings(frame[name], spec), dtype=object, copy=False)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(frame)))


def target_values(values: pd.Series, spec: Mapping[str, Any]) -> np.ndarray:
    """Class codes or values, as floats. NaN marks a row to leave out."""
    if not spec.get("classes"):
        return parse_numbers(values, spec)
    code_of = {label.strip(): float(code) for code, label in enumerate(spec["classes"])}
    codes, cells = distinct_cells(values)
    return np.array([*(code_of.get(cell, np.nan) for cell in cells), np.nan])[codes]
