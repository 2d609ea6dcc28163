"""Splitters: the ways in which rows are held out. docs/architecture.md says how to add one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from prism.validation.folds import Fold, Split, dealt, make_folds
from prism.validation.rolling import Backtests
from prism.validation.sizing import SPLITS
from profilers.errors import InputError
from profilers.model import Profile
from profilers.series.timeline import Timeline


class Splitter(Protocol):
    """Decides which rows a pipeline is scored on, so that they resemble the rows to predict."""

    def split(self, folds: int) -> Split:
        """The outer folds. `folds` is how many the budget affords."""
        ...

    def inner(self, rows: np.ndarray, parts: int) -> list[Fold]:
        """Folds within these out-of-fold rows, for what is fitted on predictions. A row may be named more
        than once, and the folds hold positions in `rows`."""
        ...


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a splitter is chosen from. `X` and `y` are the searched rows, and `column` gives any key or
    group column for those rows."""

    X: pd.DataFrame
    y: np.ndarray
    classes: int
    seed: int
    profile: Profile
    timeline: Timeline | None
    column: Callable[[str], pd.Series]


@dataclass(frozen=True, eq=False)
class Shuffled:
    """K-fold cross-validation that balances the target, and keeps any `groups` whole."""

    y: np.ndarray
    classes: int
    seed: int
    groups: np.ndarray | None = None
    kind: str = ""

    def split(self, folds: int) -> Split:
        repeats = -(-folds // SPLITS)
        made = make_folds(
            self.y,
            stratify=bool(self.classes),
            groups=self.groups,
            splits=SPLITS,
            repeats=repeats,
            seed=self.seed,
        )
        splits, made = len(made) // repeats, made[:folds]
        text = (
            f"{splits}-fold cross-validation ({self.kind or ('stratified' if self.classes else 'shuffled')})"
        )
        if len(made) != splits:
            text += f", repeated {repeats} times" if len(made) > splits else f", on {len(made)} of the folds"
        return Split(made, text)

    def inner(self, rows: np.ndarray, parts: int) -> list[Fold]:
        return dealt(rows, parts, self.seed)


def group_codes(values: pd.Series) -> np.ndarray:
    """A code for each group. A row with a blank is a group of its own."""
    codes = pd.factorize(values)[0]
    codes = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
    if len(np.unique(codes)) < 2:
        raise InputError(f"The group column {values.name!r} has one value, so no group can be held out.")
    return codes


def by_time(found: Evidence) -> Splitter | None:
    return Backtests(found.timeline, found.X, found.seed) if found.timeline else None


def by_group(found: Evidence) -> Splitter | None:
    if name := found.profile.group:
        groups, kind = group_codes(found.column(name)), f"grouped by {name!r}"
    elif found.profile.keep_duplicates_together and found.X.shape[1]:
        groups = pd.util.hash_pandas_object(found.X, index=False).to_numpy()
        kind = "repeated rows kept together"
    else:
        return None
    return Shuffled(found.y, found.classes, found.seed, groups, kind)


# Each returns a splitter if the evidence calls for it. The first that does is used.
SPLITTERS: list[Callable[[Evidence], Splitter | None]] = [by_time, by_group]


def choose_splitter(found: Evidence) -> Splitter:
    offered = (splitter for offer in SPLITTERS if (splitter := offer(found)))
    return next(offered, Shuffled(found.y, found.classes, found.seed))
