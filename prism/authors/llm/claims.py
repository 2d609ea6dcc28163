"""Challenges that the model may claim from what columns mean, and the check that each must pass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from profilers.model import Challenge

# A claim rests on a reading of names, so it ranks below what was measured as severe.
SEVERITY = 0.4
LEAK_SHARE = 0.8


@dataclass(frozen=True)
class Claim:
    """`X` holds only the columns named; `values` are the numbers that the model gave."""

    X: pd.DataFrame
    y: np.ndarray
    classes: int
    values: list[float]

    def where(self, holds: Callable[[pd.Series], Any], kind: str) -> list[str]:
        """The named columns of this dtype kind whose values bear the claim out."""
        columns = [self.X[name].dropna() for name in self.X if self.X[name].dtype.kind in kind]
        return [str(column.name) for column in columns if len(column) and holds(column)]


def coded(claim: Claim) -> list[str] | None:
    return claim.where(lambda c: (c % 1 == 0).all() and 2 < c.nunique() <= len(c) / 2, "f") or None


def sentinel(claim: Claim) -> list[str] | None:
    """A placeholder is repeated, and lies at one end of the real values."""

    def holds(column: pd.Series) -> bool:
        ends = {column.min(), column.max()} & set(claim.values)
        return column.nunique() > 2 and column.isin(ends).sum() > 1

    return claim.where(holds, "f") or None


def coordinates(claim: Claim) -> list[str] | None:
    found = claim.where(lambda c: c.abs().max() <= 180 and (c % 1 != 0).any(), "f")
    return found if len(found) == 2 and claim.X[found[0]].abs().max() <= 90 else None


def structured(claim: Claim) -> list[str] | None:
    parts = r"\d\D|\D\d|\w ?[-_/,;:|] ?\w"
    return claim.where(lambda c: c.nunique() > 2 and c.str.contains(parts).mean() >= 0.5, "O") or None


def messy(claim: Claim) -> list[str] | None:
    def holds(column: pd.Series) -> bool:
        return column.str.casefold().str.replace(r"\W", "", regex=True).nunique() < column.nunique()

    return claim.where(holds, "O") or None


def ordered(claim: Claim) -> list[str] | None:
    return [] if claim.classes > 2 else None


def bounded(claim: Claim) -> list[str] | None:
    if claim.classes or len(claim.values) != 2:
        return None
    return [] if min(claim.values) <= claim.y.min() and claim.y.max() <= max(claim.values) else None


def groups(claim: Claim) -> list[str] | None:
    return claim.where(lambda c: 20 <= c.nunique() <= len(c) / 2, "fO") or None


def leak(claim: Claim) -> list[str] | None:
    """The column alone must explain most of the target's variance, in bins too full to do so by chance."""
    y = pd.get_dummies(claim.y, dtype=float) if claim.classes else pd.DataFrame(claim.y).rank()

    def holds(column: pd.Series) -> bool:
        column = claim.X[column.name].reset_index(drop=True)
        if column.dtype.kind == "f" and column.nunique() > 20:
            column = np.ceil(column.rank(pct=True) * 20)
        left = y - y.groupby(column, dropna=False).transform("mean")
        return column.nunique() <= len(column) / 4 and left.var().sum() < (1 - LEAK_SHARE) * y.var().sum()

    return claim.where(holds, "fO") or None


class Check(NamedTuple):
    """`test` returns the columns that bear a claim out, or None if the data does not."""

    meaning: str
    test: Callable[[Claim], list[str] | None]
    evidence: str


CHECKS = {
    "coded-categories": Check(
        "numeric columns that are codes, not amounts", coded, "they are repeated integers"
    ),
    "sentinel-values": Check(
        'numeric columns in which a number, given in "values", stands for missing',
        sentinel,
        "the number is repeated at one end of the range",
    ),
    "coordinates": Check("two columns: latitude, then longitude", coordinates, "both are in range"),
    "structured-strings": Check(
        "strings made of parts that could be split out", structured, "most hold digits or separators"
    ),
    "messy-categories": Check(
        "one category is spelled in several ways", messy, "some differ only in case or punctuation"
    ),
    "ordered-classes": Check("the target's classes are ordered levels", ordered, "there are three or more"),
    "bounded-target": Check(
        'the target cannot leave two bounds, given in "values"', bounded, "every target is within them"
    ),
    "groups": Check(
        "a column names an entity, such as a customer, that has many rows", groups, "its values repeat"
    ),
    "suspected-leak": Check(
        "a column is known only after the target, or is computed from it",
        leak,
        f"it alone explains over {LEAK_SHARE:.0%} of the target's variance",
    ),
}


def verified(claim: dict[str, Any], X: pd.DataFrame, y: np.ndarray, classes: int) -> Challenge | None:
    """The challenge that the model claims, if the data bears it out."""
    check = CHECKS.get(str(claim.get("tag")))
    if check is None:
        return None
    names = list(dict.fromkeys(name for name in listed(claim.get("columns"), str) if name in X))
    columns = check.test(Claim(X[names], y, classes, listed(claim.get("values"), int | float)))
    if columns is None:
        return None
    why = " ".join(str(claim.get("why") or check.meaning).split())[:200].rstrip(".")
    where = f" in {', '.join(columns)}" if columns else ""
    evidence = f"Seen by the LLM{where}: {why}. Checked: {check.evidence}."
    return Challenge(claim["tag"], evidence, SEVERITY, columns=tuple(columns))


def listed(value: Any, kind: Any) -> list[Any]:
    """The items of this type in what should have been a list."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, kind)]
