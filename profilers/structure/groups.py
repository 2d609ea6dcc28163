"""Find groups of rows that the rows to predict do not share, whether or not an id names them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from profilers.names import is_id_name, is_subject_name

MOST_ROWS = 15_000
# Attributes are sought among this many columns, starting from each of the first few.
MOST_COLUMNS, STARTS, MOST_ATTRIBUTES = 24, 4, 8
# Three attributes of real groups already show this excess. Most tables have none, and end the search there.
HINT = 3.0
LEAST_GROUPS = 4
# Groups matter if this share of the training rows has company, and the rows to predict have far less.
LEAST_REPEATED = 0.1
MOST_RECURRING = 0.25


class NewGroups(NamedTuple):
    """Rows that agree in `columns` are a group. `repeated` is the share of training rows that share theirs
    with another, and `recurring` the share of rows to predict whose group is in training."""

    columns: tuple[str, ...]
    repeated: float
    recurring: float


class Partition(NamedTuple):
    """A code for each training row and then each row to predict, of which the first `rows` are training's."""

    columns: tuple[str, ...]
    codes: np.ndarray
    rows: int

    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        size = self.codes.max() + 1
        return np.bincount(self.codes[: self.rows], minlength=size), np.bincount(
            self.codes[self.rows :], minlength=size
        )

    def refined(self, other: Partition) -> Partition:
        codes = pd.factorize(self.codes * (other.codes.max() + 1) + other.codes)[0]
        return Partition((*self.columns, *other.columns), codes, self.rows)

    def excess(self) -> float:
        """How far pairs of training rows agree more often than a training row and a row to predict do.

        Adding one of a group's own attributes raises it, as only strangers stop agreeing. Adding a column
        that varies within groups lowers it.
        """
        train, test = self.counts()
        within, across = train @ (train - 1) / 2, train @ test * (self.rows - 1) / (2 * test.sum())
        return float((within - across) / (np.sqrt(within + across + 1) + across / 20))

    def new_groups(self) -> NewGroups | None:
        """After a random split, as many rows to predict would have company in training as training rows do."""
        train, test = self.counts()
        repeated, recurring = train[train > 1].sum() / self.rows, test[train > 0].sum() / test.sum()
        # Many columns are looked at, so a shortfall must be one that chance gives less than once in a million.
        shortfall = repeated - recurring
        surprise = test.sum() * shortfall**2 / (2 * repeated * max(1 - recurring, 1e-9) + 1e-9)
        if repeated < LEAST_REPEATED or recurring > MOST_RECURRING * repeated or surprise < 7:
            return None
        if np.count_nonzero(train > 1) < LEAST_GROUPS or train.max() > self.rows / 2:
            return None
        return NewGroups(self.columns, float(repeated), float(recurring))


def find_new_groups(train: pd.DataFrame, test: pd.DataFrame, seed: int = 0) -> NewGroups | None:
    """One column that names the groups or, failing that, the attributes that a group's rows repeat."""
    train, test = (t.sample(min(len(t), MOST_ROWS), random_state=seed) for t in (train, test))
    columns = [partition(name, train[name], test[name]) for name in train]
    found = [groups for column in columns if (groups := column.new_groups())]
    labels = [g for g in found if train[g.columns[0]].dtype.kind == "O" or is_named_for_groups(g.columns[0])]
    if labels:
        return max(labels, key=lambda g: (round(g.repeated - g.recurring, 1), is_named_for_groups(g.columns[0])))
    # A number can be shared by strangers, so the other attributes are sought even if one seems enough.
    sizes = {column.columns: column.counts()[0] for column in columns}
    usable = [c for c in columns if (n := sizes[c.columns])[n > 1].sum() >= LEAST_REPEATED * c.rows]
    usable.sort(key=lambda column: sizes[column.columns] @ sizes[column.columns])
    promising = sorted(usable, key=lambda column: -column.excess())[:STARTS]
    starts = {column.columns: column for column in (*promising[: STARTS // 2], *usable[:STARTS])}
    grown = [grow(start, usable[:MOST_COLUMNS]) for start in starts.values()]
    found += [groups for each in grown if (groups := each.new_groups())]
    return max(found, key=lambda groups: groups.repeated - groups.recurring, default=None)


def partition(name: str, train: pd.Series, test: pd.Series) -> Partition:
    codes = pd.factorize(pd.concat([train, test], ignore_index=True), use_na_sentinel=False)[0]
    if is_named_for_groups(name):  # A blank id is nobody's.
        blank = np.concatenate([train.isna(), test.isna()])
        codes = np.where(blank, len(codes) + np.arange(len(codes)), codes)
    return Partition((name,), codes, len(train))


def grow(found: Partition, columns: list[Partition]) -> Partition:
    excess = found.excess()
    while len(found.columns) < MOST_ATTRIBUTES:
        options = [found.refined(column) for column in columns if column.columns[0] not in found.columns]
        scores = [option.excess() for option in options]
        if not options or max(scores) <= max(excess, 0) * 1.001:
            break
        found, excess = options[int(np.argmax(scores))], max(scores)
        if excess < (HINT if len(found.columns) > 2 else HINT / 2):
            break
    return found


def is_named_for_groups(name: str) -> bool:
    return is_id_name(name) or is_subject_name(name)


def find_repeated_attributes(train: pd.DataFrame, seed: int = 0) -> NewGroups | None:
    """Without rows to predict, strangers are made by shuffling each column on its own."""
    rng, train = np.random.default_rng(seed), train.sample(min(len(train), MOST_ROWS), random_state=seed)
    strangers = pd.DataFrame({name: column.iloc[rng.permutation(len(train))].array for name, column in train.items()})
    return find_new_groups(train, strangers, seed)
