"""Splitters: the ways in which rows are held out. docs/architecture.md says how to add one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pandas as pd

from prism.validation.folds import Fold, Split, dealt, make_folds
from prism.validation.ordered import TimeFolds
from prism.validation.rolling import Backtests
from prism.validation.sizing import SPLITS
from profilers.errors import InputError
from profilers.names import listed
from profilers.structure.model import Structure

if TYPE_CHECKING:
    from profilers.series.timeline import Timeline


class Splitter(Protocol):
    """Decides which rows a pipeline is scored on, so that they resemble the rows to predict."""

    def split(self, folds: int) -> Split:
        """The outer folds. `folds` is how many the search can afford."""
        ...

    def inner(self, rows: np.ndarray, parts: int) -> list[Fold]:
        """Folds within these out-of-fold rows, for what is fitted on predictions. A row may be named more
        than once, and the folds hold positions in `rows`."""
        ...


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a splitter is chosen from.

    `table` holds the searched rows' features and any other column that `structure` names. Its last
    `given_rows` come from the user's validation file. `timeline` is a forecast's.
    """

    table: pd.DataFrame
    y: np.ndarray
    classes: int
    seed: int
    structure: Structure
    timeline: Timeline | None = None
    given_rows: int = 0


@dataclass(frozen=True, eq=False)
class Shuffled:
    """K-fold cross-validation that balances the target, and keeps any `groups` whole."""

    y: np.ndarray
    classes: int
    seed: int
    groups: np.ndarray | None = None
    grouping: str = ""

    def split(self, folds: int) -> Split:
        repeats, stratify = -(-folds // SPLITS), bool(self.classes)
        made = make_folds(
            self.y, stratify=stratify, groups=self.groups, splits=SPLITS, repeats=repeats, seed=self.seed
        )
        how = self.grouping or ("stratified" if stratify else "shuffled")
        text = f"{len(made) // repeats}-fold cross-validation ({how})"
        text += f", repeated {repeats} times" if repeats > 1 else ""
        return Split(
            made[:folds], text, "group" if self.grouping.startswith("grouped") else "shuffled", made[folds:]
        )

    def inner(self, rows: np.ndarray, parts: int) -> list[Fold]:
        return dealt(rows if self.groups is None else self.groups[rows], parts, self.seed)


@dataclass(frozen=True, eq=False)
class Given:
    """The user's own validation rows, which follow the training rows. `within` splits them further."""

    training_rows: int
    given_rows: int
    within: Splitter

    def split(self, folds: int) -> Split:
        fold = Fold(*np.split(np.arange(self.training_rows + self.given_rows), [self.training_rows]))
        return Split(
            [fold],
            f"the {self.given_rows:,} rows of the validation file",
            "file",
            reason="--valid gives them",
        )

    def inner(self, rows: np.ndarray, parts: int) -> list[Fold]:
        return self.within.inner(rows, parts)


def groups_of(found: Evidence) -> tuple[np.ndarray | None, str]:
    """Each row's group, and a phrase for it."""
    if not (names := list(found.structure.groups)):
        return None, ""
    if len(names) == 1:
        codes = pd.factorize(found.table[names[0]])[0]
        codes = np.where(codes < 0, -1 - np.arange(len(codes)), codes)  # A blank is a group of its own.
    else:
        codes = pd.util.hash_pandas_object(found.table[names], index=False).to_numpy()
    if len(np.unique(codes)) < 2:
        raise InputError(f"The group column {listed(names)} has one value, so no group can be held out.")
    whole_rows = found.structure.whole_rows
    return codes, "repeated rows kept together" if whole_rows else f"grouped by {listed(names)}"


def given(found: Evidence) -> Splitter | None:
    if not found.given_rows:
        return None
    return Given(
        len(found.y) - found.given_rows, found.given_rows, choose_splitter(replace(found, given_rows=0))
    )


def backtests(found: Evidence) -> Splitter | None:
    return (
        Backtests(found.timeline, found.structure.later, found.table)
        if found.timeline and found.structure.later
        else None
    )


def by_time(found: Evidence) -> Splitter | None:
    later = found.structure.later
    return TimeFolds(later, later.clock.read(found.table), *groups_of(found)) if later else None


# Each returns a splitter if the evidence calls for it. The first that does is used, and `Shuffled` if
# none does. `given` must stay first, since the others would learn from the validation rows.
SPLITTERS: list[Callable[[Evidence], Splitter | None]] = [given, backtests, by_time]


def choose_splitter(found: Evidence) -> Splitter:
    offered = next((splitter for offer in SPLITTERS if (splitter := offer(found))), None)
    return offered or Shuffled(found.y, found.classes, found.seed, *groups_of(found))
