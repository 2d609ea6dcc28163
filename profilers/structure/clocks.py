"""Find the columns that tell time, and whether the rows to predict come later."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from profilers.names import listed, words
from profilers.structure.units import elapsed

YEAR = 365.25
# The words that name each part of a date, and the part's length in days.
YEARS, MONTHS, DAYS = {"year", "yr", "yyyy"}, {"month", "mnth", "mo", "mon", "mm"}, {"day", "dd", "dom"}
WITHIN_YEAR = (
    (MONTHS, YEAR / 12, 12),
    ({"week", "wk", "weekofyear"}, 7.0, 53),
    ({"quarter", "qtr"}, YEAR / 4, 4),
)
TIME_WORDS = {
    *(word for names, _, _ in WITHIN_YEAR for word in names),
    *YEARS,
    *DAYS,
    *(
        "date",
        "time",
        "timestamp",
        "dt",
        "ts",
        "t",
        "hour",
        "period",
        "step",
        "era",
        "epoch",
        "cycle",
        "season",
    ),
}
COUNTER_WORDS = {*YEARS, "timestamp", "period", "step", "era", "epoch"}
MOST_PARTS = 3
# Rows to predict count as later if this share is no earlier than the end of training. A few stray dates
# in either table must not hide a split by time.
LATER_SHARE = 0.9
STRAY_SHARE = 0.005


@dataclass(frozen=True)
class Clock:
    """A row's time, as the sum of `terms`: each column times its weight, with dates counted in days.

    On a `calendar` the sum is in days, and `origin` is the sum on 1 January 1970 if the dates are real ones.
    """

    terms: dict[str, float]
    calendar: bool
    origin: float | None = None

    @classmethod
    def of_column(cls, name: str, counter: bool = False) -> Clock:
        """A column of dates. A `counter` is one that has been typed as seconds since 1970."""
        return cls({name: 86_400.0}, False) if counter else cls({name: 1.0}, True, 0.0)

    def __str__(self) -> str:
        return listed(list(self.terms))

    def read(self, table: pd.DataFrame) -> np.ndarray:
        return elapsed(table, self.terms)

    def spell(self, time: float) -> str:
        if self.origin is None:
            return f"day {time:.0f}" if self.calendar else f"{time:.10g}"
        if len(self.terms) == 1 and self.origin == 0:
            return str(pd.Timestamp(time, unit="D").round("min")).removesuffix(":00").removesuffix(" 00:00")
        year, rest = divmod(time - self.origin + 1e-6, YEAR)
        month, day = divmod(rest, YEAR / 12)
        return f"{1970 + year:.0f}-{month + 1:02.0f}" + (
            f"-{day + 1:02.0f}" if 1.0 in self.terms.values() else ""
        )

    def span(self, length: float) -> str:
        if not self.calendar:
            return f"{length:,.6g}"
        amount, unit = (length, "day") if length >= 2 else (length * 24, "hour")
        return f"{amount:,.0f} {unit}" + "s" * (round(amount) != 1)


class Later(NamedTuple):
    """The rows to predict begin `gap` after the next training time would be, and end `horizon` after the
    last one. The horizon is None where it is not known."""

    clock: Clock
    gap: float = 0.0
    horizon: float | None = None


def named_clocks(table: pd.DataFrame) -> Iterator[Clock]:
    """Dates, then dates kept in parts, then counters that are named for time."""
    for name in table.select_dtypes("datetime"):
        yield Clock.of_column(name)
    days = parts_named(table, DAYS, 31, unless={"week", "year"})
    for year in parts_named(table, YEARS, np.inf):
        real = bool(1500 < table[year].median() < 2500)
        for names, length, most in WITHIN_YEAR:
            for part, day in product(
                parts_named(table, names, most), [*days, None] if most == 12 else [None]
            ):
                terms = {year: YEAR, part: length, **({day: 1.0} if day else {})}
                if len(terms) == 2 + bool(day):
                    yield Clock(terms, True, 1970 * YEAR + length + bool(day) if real else None)
    for name in table:
        hinted = not (TIME_WORDS.isdisjoint(said := words(name)) and MONTHS.isdisjoint(said))
        if hinted and (is_counter(table[name]) or is_month_name(table[name])):
            yield Clock({name: 1.0}, False)


def likeliest_clock(table: pd.DataFrame) -> Clock | None:
    """Without rows to predict: a calendar before a counter, and then the one that the rows are sorted by."""
    ranked = []
    for clock in named_clocks(table):
        times = pd.Series(clock.read(table))
        if times.nunique() > 2 and times.isna().mean() < 0.2:
            order = abs(times.rank().corr(pd.Series(np.arange(len(times)))))
            # Words such as "month" and "season" also name cycles, which the order of the rows tells apart.
            if clock.calendar or order > 0.9 or COUNTER_WORDS & set(words(next(iter(clock.terms)))[-1:]):
                ranked.append(((clock.calendar, round(order, 1), len(clock.terms)), clock))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def parts_named(table: pd.DataFrame, names: set[str], most: float, unless: Collection[str] = ()) -> list[str]:
    found = []
    for name in table:
        said = set(words(name))
        if said & names and said.isdisjoint(unless) and table[name].dtype.kind != "M":
            values = pd.Series(elapsed(table, {name: 1.0})).dropna()
            if len(values) and values.between(0, most).all() and (values % 1 == 0).all():
                found.append(name)
    return found[:MOST_PARTS]


def is_counter(column: pd.Series) -> bool:
    """Numbers that are named for time. Under a name such as `date_id`, they have been typed as labels."""
    said = words(str(column.name))
    labels = column.dtype.kind == "O" and len(said) == 2 and said[0] in TIME_WORDS and said[1] == "id"
    return labels or (column.dtype.kind == "f" and not TIME_WORDS.isdisjoint(said))


def is_month_name(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and bool(MONTHS & set(words(str(column.name))))


def find_later(train: pd.DataFrame, test: pd.DataFrame, identifiers: Collection[str] = ()) -> Later | None:
    """The clock by which the rows to predict come after the training rows, if there is one.

    Any number that only grows from one table to the other will do, but for `identifiers`: files are often
    numbered through after a random split.
    """
    named = list(named_clocks(train))
    others = [name for name in train.select_dtypes("float") if name not in identifiers]
    # Only a column whose least value to predict is among its larger training values needs a closer look.
    rising = test[others].quantile(1 - LATER_SHARE) >= train[others].mean()
    counters = [Clock({name: 1.0}, False) for name in rising.index[rising]]
    found = []
    for rank, clock in enumerate([*named, *counters]):
        past, future = clock.read(train), clock.read(test)
        if clarity := lateness(past, future, 2 if rank < len(named) else 10, clock.calendar):
            # A calendar beats a counter; then the clearer split wins, then the finer clock.
            found.append(
                ((clock.calendar, rank < len(named), round(clarity, 1), len(np.unique(past))), clock)
            )
    if not found:
        return None
    clock = max(found, key=lambda pair: pair[0])[1]
    return Later(clock, *reach(clock.read(train), clock.read(test)))


def lateness(past: np.ndarray, future: np.ndarray, least_times: int, calendar: bool) -> float:
    """The share of rows to predict that come strictly later; 0 unless the tables are split by this time."""
    if max(np.isnan(past).mean(), np.isnan(future).mean()) > (0.5 if calendar else 0.2):
        return 0.0
    past, future = past[~np.isnan(past)], future[~np.isnan(future)]
    end = np.quantile(past, 1 - STRAY_SHARE, method="higher")
    reached, beyond = np.mean(future >= end), np.mean(future > end)
    # A coarse clock, such as a year, can have its last value in both tables.
    shared = np.mean(past >= end) + 1 / len(past)
    by_chance = shared ** (reached * len(future))
    # A table has many numbers and few dates, so even one row beyond every training date is telling.
    unlikely = by_chance < 1e-5 or (calendar and by_chance < 0.02 and future.min() > past.max())
    split = reached >= LATER_SHARE and (beyond >= 0.3 or shared < 0.1) and unlikely
    return max(float(beyond), 0.01) if split and len(np.unique(past)) >= least_times else 0.0


def reach(past: np.ndarray, future: np.ndarray) -> tuple[float, float]:
    """The gap and the horizon."""
    times = np.unique(past[~np.isnan(past)])
    future = future[~np.isnan(future)]
    start, stop = np.quantile(future, [STRAY_SHARE, 1 - STRAY_SHARE], method="nearest")
    start = future[future >= np.nanquantile(past, 1 - STRAY_SHARE)].min(initial=start)
    end = times[times <= max(start, np.nanquantile(past, 1 - STRAY_SHARE))][-1]
    step = float(np.median(np.diff(times))) if len(times) > 1 else 0.0
    gap = float(start - end - step)
    # Months and working days are uneven, and events leave pauses, none of which is a gap.
    return gap if gap > max(0.5 * step, 0.01 * (stop - end)) else 0.0, max(float(stop - end), step)
