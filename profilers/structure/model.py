"""The structure that validation must follow."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from profilers.names import listed
from profilers.statistics import distribution_gap
from profilers.structure.clocks import Later, find_later, likeliest_clock
from profilers.structure.groups import NewGroups, find_new_groups, find_possible_groups, names_groups

MOST_DRIFT = 0.25


@dataclass(frozen=True)
class Structure:
    """How the rows to predict differ from the training rows.

    They come `later`, or they belong to new groups, which are the rows that agree in the columns `groups`;
    or both, or neither. `reason` says how that is known, and follows the word "because". With
    `whole_rows`, a group is only the copies of one row.
    """

    later: Later | None = None
    groups: tuple[str, ...] = ()
    reason: str = ""
    whole_rows: bool = False

    @property
    def terms(self) -> dict[str, float]:
        return self.later.clock.terms if self.later else {}

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.terms, *self.groups]))


def groups_reason(found: NewGroups) -> str:
    new = f"{1 - found.recurring:.0%} of the rows to predict"
    if len(found.columns) == 1:
        return f"training rows share values of {found.columns[0]!r} and {new} have a new one"
    return f"training rows repeat the same {listed(found.columns)}, as one subject's would, and {new} are new"


def groups_across_time(train: pd.DataFrame, test: pd.DataFrame, later: Later, seed: int) -> NewGroups | None:
    """Groups that folds by time would leave on both sides, although the rows to predict have new ones."""
    past, future = later.clock.read(train), later.clock.read(test)
    # The rows between are skipped, so that what only lasts a while, such as a quarter's rate, is no group.
    early, late = past < np.nanquantile(past, 0.6), past >= np.nanquantile(past, 0.85)
    if not early.any():
        return None
    train, late = train[early | late], late[early | late]
    # Any group is met less often as time passes, so only as many rows to predict count as the late ones.
    soon = test.iloc[np.argsort(future, kind="stable")[: late.sum()]]
    # A figure that drifts with time takes new values too, but new groups' attributes resemble old ones'.
    numbers = [name for name in train.select_dtypes("float") if not names_groups(name)]
    drifting = [n for n in numbers if distribution_gap(train[n].to_numpy(), soon[n].to_numpy()) > MOST_DRIFT]
    others = [name for name in train if name not in (*later.clock.terms, *drifting)]
    found = find_new_groups(train[others], soon[others], seed, late) if others else None
    return None if found and len(found.columns) == 1 and found.columns[0] in numbers else found


def find_structure(
    train: pd.DataFrame, test: pd.DataFrame, identifiers: Collection[str] = (), seed: int = 0
) -> Structure:
    """Both tables have the same typed columns, of which `identifiers` are no features."""
    later = find_later(train, test, identifiers)
    groups = groups_across_time(train, test, later, seed) if later else find_new_groups(train, test, seed)
    reasons = ["the rows to predict come later"] * bool(later) + ([groups_reason(groups)] if groups else [])
    alike = "the rows to predict are not seen to be later or from new groups"
    return Structure(later, groups.columns if groups else (), ", and ".join(reasons) or alike)


def possible_structures(train: pd.DataFrame, seed: int = 0) -> Iterator[Structure]:
    """Without rows to predict: the time, and the groups, that they might turn out to differ in."""
    if clock := likeliest_clock(train):
        yield Structure(Later(clock))
    timeless = [
        name for name in train.select_dtypes(exclude="datetime") if not clock or name not in clock.terms
    ]
    if timeless and (groups := find_possible_groups(train[timeless], seed)):
        yield Structure(groups=groups)
