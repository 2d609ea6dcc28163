"""Challenges that single feature columns show. Each check gives a column's figure, or None."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from profilers.model import Challenge
from profilers.names import counted, is_key_name, listed, words
from profilers.sample import Measured
from profilers.statistics import ramp, skewness

NUMBERS = ("numeric", "numeric_text")
SENTINELS = {sign * (10**digits - 1) for digits in range(2, 10) for sign in (1, -1)} | {-1, -9, -1000}
CODE_WORDS = {"zip", "zipcode", "postcode", "type", "category", "cat", "class", "region", "group", "store"}
CODE_WORDS |= {"department", "dept", "district", "state", "country", "cluster", "segment", "zone", "channel"}
AMOUNT_WORDS = {"number", "num", "n", "count", "total", "score", "rating", "level"}
PARTS = re.compile(
    r"\d\s*[^\W\d_]|[^\W\d_][\s._#-]*\d|\d[-:/_x]\d|\w\s*[,;|/>]\s*\w.*[,;|/>]|\w[,;|]\s*\w|^\["
)


def _cardinality(column: Measured) -> float | None:
    return column.column.distinct if column.column.distinct > 30 else None


def _rare_share(column: Measured) -> float | None:
    counts = column.counts
    rare = max(counts[counts <= 2].sum() / max(counts.sum(), 1), column.unseen() or 0)
    return rare if np.count_nonzero(counts <= 2) >= 5 and rare >= 0.01 else None


def _respellings(column: Measured) -> float | None:
    labels = (column.labels or [])[:5000]
    # Signs and single letters are left alone: "A+" is not "A-", and "m" need not be "M".
    plain = {re.sub(r"(?<=\w)[\s_-]+(?=[^\W\d])|\.$", "", s.casefold()) if len(s) > 1 else s for s in labels}
    return len(labels) - len(plain) or None


def _with_parts(column: Measured) -> float | None:
    labels = (column.labels or [])[:200]
    if column.column.kind == "text" and column.column.figures["words"] > 8:
        return None
    found = sum(bool(PARTS.search(label[:200])) for label in labels) / max(len(labels), 1)
    # "Store 1" to "Store 9" are names: the number in them adds nothing to the category.
    names = len({re.sub(r"\d+$", "", label) for label in labels}) == 1
    return found if found >= 0.5 and len(labels) >= 5 and not names else None


def _coded(column: Measured) -> float | None:
    distinct = column.column.distinct
    if not column.column.figures["whole"] or not 2 < distinct <= len(column.train) / 3:
        return None
    if AMOUNT_WORDS & set(words(column.name)[:-1] or words(column.name)):
        return None
    named = is_key_name(column.name) or CODE_WORDS & set(words(column.name)[-1:])
    figures = column.column.figures
    gapless = figures["min"] in (0, 1) and figures["max"] - figures["min"] + 1 == distinct
    if named or not gapless or not 4 <= distinct <= 50:
        return distinct if named else None
    # Counts and ratings rise and fall smoothly from one value to the next. Codes are in no order.
    counts = np.bincount(column.known.astype(int))[int(figures["min"]) :]
    steps = np.diff(counts)
    clear = steps[np.abs(steps) > 3 * np.sqrt(counts[1:] + counts[:-1])]
    return distinct if np.count_nonzero(np.diff(np.sign(clear))) >= max(2, distinct / 4) else None


def _sentinel_share(column: Measured) -> float | None:
    if column.column.distinct <= 5:
        return None
    for end in {column.column.figures["min"], column.column.figures["max"]} & SENTINELS:
        values = column.known
        rest = values[values != end]
        if len(values) - len(rest) < 2 or not len(rest):
            continue
        apart = np.abs(rest - end).min() > np.ptp(np.percentile(rest, [5, 95])) / 2
        if (apart and abs(end) > 1) or (end < 0 <= rest.min() and len(rest) < 0.99 * len(values)):
            return 1 - len(rest) / len(values)
    # A zero far below all other values, as in a blood pressure of 0, is a blank that was filled in.
    if column.column.figures["min"] == 0 and column.column.distinct > 10:
        rest = column.known[column.known != 0]
        zeros = len(column.known) - len(rest)
        if 2 <= zeros < len(rest) and np.percentile(rest, 1) > 1.5 * rest.std():
            return zeros / len(column.known)
    return None


def _skew(column: Measured) -> float | None:
    known = column.known
    skew = abs(skewness(known)) if column.column.distinct > 10 and len(known) > 10 else 0
    return skew if skew >= 2 else None


def _outlier_share(column: Measured) -> float | None:
    values = np.sort(column.known)
    if column.column.distinct <= 10 or len(values) <= 10:
        return None
    low, high = values[len(values) // 10], values[-1 - len(values) // 10]
    far = np.mean((values > high + 4 * (high - low)) | (values < low - 4 * (high - low)))
    return float(far) if far and high > low else None


@dataclass(frozen=True)
class Check:
    """`evidence` words the worst column's figure; severity runs from `mild` to `severe`."""

    tag: str
    kinds: tuple[str, ...]
    figure: Callable[[Measured], float | None]
    evidence: str
    mild: float
    severe: float


CATEGORIES, STRINGS = ("categorical",), ("categorical", "text")
CHECKS = (
    Check("categoricals", CATEGORIES, lambda c: c.column.distinct, "up to {:,.0f} categories", 2, 500),
    Check("high-cardinality", CATEGORIES, _cardinality, "up to {:,.0f} distinct values", 30, 500),
    Check(
        "rare-categories", CATEGORIES, _rare_share, "up to {:.0%} of rows in rare or unseen ones", 0.01, 0.5
    ),
    Check("messy-categories", CATEGORIES, _respellings, "respellings of a category: up to {:.0f}", 1, 10),
    Check("coded-categories", ("numeric",), _coded, "up to {:,.0f} integer codes", 3, 200),
    Check("structured-strings", STRINGS, _with_parts, "up to {:.0%} of the values have parts", 0.5, 1.5),
    Check("text-columns", ("text",), lambda c: c.column.figures["words"], "up to {:.0f} words a cell", 0, 12),
    Check("dates", ("date",), lambda c: c.column.distinct, "up to {:,.0f} distinct times", 2, 1000),
    Check(
        "missing-values",
        (*NUMBERS, *STRINGS, "date"),
        lambda c: max(c.column.missing, 0 if c.test is None else np.isnan(c.test).mean()) or None,
        "up to {:.1%} missing",
        0.05,
        0.8,
    ),
    Check("sentinel-values", NUMBERS, _sentinel_share, "a placeholder in up to {:.1%} of rows", 0, 0.2),
    Check("skewed-features", NUMBERS, _skew, "skewness up to {:.1f}", 2, 30),
    Check("feature-outliers", NUMBERS, _outlier_share, "up to {:.2%} of values far out", 0, 0.05),
)


def challenge_from(
    tag: str, figures: dict[str, float], evidence: str, mild: float, severe: float, target: str | None = None
) -> Challenge:
    """A challenge from each affected column's figure. Its columns are listed worst first."""
    names = sorted(figures, key=lambda name: -figures[name])
    worst = float(figures[names[0]])
    if len(names) == 1:
        text = f"{names[0]!r}: {evidence.replace('up to ', '').format(worst)}"
    else:
        text = f"{counted(len(names), 'column')} ({listed(names)}): {evidence.format(worst)}"
    summary = {"columns": float(len(names)), "worst": worst}
    return Challenge(tag, text, ramp(worst, mild, severe), target, tuple(names), summary)


def column_challenges(columns: Sequence[Measured]) -> Iterator[Challenge]:
    for check in CHECKS:
        figures = {c.name: check.figure(c) for c in columns if c.column.kind in check.kinds}
        if found := {name: figure for name, figure in figures.items() if figure is not None}:
            yield challenge_from(check.tag, found, check.evidence, check.mild, check.severe)
    numbers = [column for column in columns if column.column.kind in NUMBERS]
    yield from _coordinates(numbers)
    yield from _amounts(numbers)
    yield from _sparsity(numbers)
    yield from _correlations(numbers)


def _coordinates(numbers: Sequence[Measured]) -> Iterator[Challenge]:
    """The columns come in pairs: a latitude, then its longitude."""

    def named(axis: set[str], bound: int) -> dict[tuple[str, ...], str]:
        return {
            tuple(word for word in words(c.name) if word not in axis): c.name
            for c in numbers
            if axis & set(words(c.name)) and abs(c.column.figures["median"]) <= bound
        }

    latitudes, longitudes = named({"lat", "latitude"}, 90), named({"lon", "lng", "long", "longitude"}, 360)
    pairs = [name for key in latitudes if key in longitudes for name in (latitudes[key], longitudes[key])]
    if pairs:
        evidence = f"latitude and longitude in {listed(pairs, 4)}"
        yield Challenge("coordinates", evidence, 0.6, None, tuple(pairs), {"pairs": len(pairs) / 2})


def _amounts(numbers: Sequence[Measured]) -> Iterator[Challenge]:
    """Sums of money and the like have long tails and, unlike counts, many different values."""
    names = tuple(c.name for c in numbers if c.column.distinct > 200 and _skew(c))
    if (count := len(names)) >= 8:
        evidence = f"{count:,} columns ({listed(names)}) have long tails and many values"
        yield Challenge("many-amounts", evidence, ramp(count, 4, 30), None, names, {"columns": float(count)})


def _sparsity(numbers: Sequence[Measured]) -> Iterator[Challenge]:
    zeros = {column.name: float(np.mean(column.train == 0)) for column in numbers}
    if len(zeros) >= 10 and (share := sum(zeros.values()) / len(zeros)) >= 0.6:
        evidence = f"{share:.0%} of the values in {len(zeros):,} numeric columns are zero"
        names = tuple(name for name in zeros if zeros[name] >= 0.5)
        yield Challenge("sparse-features", evidence, ramp(share, 0.6, 0.99), None, names, {"zeros": share})


def _correlations(numbers: Sequence[Measured]) -> Iterator[Challenge]:
    numbers = numbers[:1000]
    if len(numbers) < 2 or len(numbers[0].train) < 20:
        return
    values = np.array([column.train[:3000] for column in numbers])
    known = ~np.isnan(values)
    means = np.nansum(values, axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
    values = np.where(known, values - means, 0)
    values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-300)
    strength = np.abs(values @ values.T)
    np.fill_diagonal(strength, 0)
    found = {c.name: float(r) for c, r in zip(numbers, strength.max(axis=1), strict=True) if r >= 0.9}
    if found:
        yield challenge_from("correlated-features", found, "correlation up to {:.2f}", 0.9, 1.2)
