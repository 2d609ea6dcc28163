"""Find groups of rows that the rows to predict do not share, whether or not an id names them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from profilers.names import is_id_name, is_subject_name

MOST_NUMBERS = 1000
MOST_ROWS = 15_000
# Attributes are sought among this many columns, starting from each of the first few.
MOST_COLUMNS, STARTS, MOST_ATTRIBUTES = 24, 4, 8
# Three attributes of real groups already show this excess. Most tables have none, and end the search there.
HINT = 3.0
LEAST_GROUPS = 4
# Rows that agree mostly by being blank are not one subject's.
MOST_BLANK = 0.3
# Groups matter if this share of the training rows has company, and the rows to predict have far less.
LEAST_REPEATED = 0.1
MOST_RECURRING = 0.25
# Many columns are looked at, so chance must explain a shortfall less often than e to the minus this.
LEAST_SURPRISE = 12
# Without rows to predict, fewer values than this are taken for categories.
LEAST_POSSIBLE_GROUPS = 20


class NewGroups(NamedTuple):
    """Rows that agree in `columns` are a group. `repeated` is the share of validation rows whose group would
    be in training if groups were ignored, and `recurring` the same for the rows to predict."""

    columns: tuple[str, ...]
    repeated: float
    recurring: float


class Sides(NamedTuple):
    """Which rows are training's, and which of those a split by time would hold out, if there is one."""

    train: np.ndarray
    late: np.ndarray | None


class Partition:
    """The training rows and the rows to predict, with the same code for rows that agree in `columns`."""

    def __init__(self, columns: tuple[str, ...], codes: np.ndarray, sides: Sides) -> None:
        self.columns, self.codes, self.sides = columns, codes, sides
        self.sizes, self.wanted = self.count(sides.train), self.count(~sides.train)
        # For each group, the rows that could be held out and the training rows that each of them would meet.
        self.held = self.sizes if sides.late is None else self.count(sides.late)
        self.company = self.sizes - (1 if sides.late is None else self.held)
        self.repeated = float(self.held[self.company > 0].sum() / self.held.sum())

    def count(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.codes[rows], minlength=self.codes.max() + 1)

    def refined(self, other: Partition) -> Partition:
        codes = pd.factorize(self.codes * len(other.sizes) + other.codes)[0]
        return Partition((*self.columns, *other.columns), codes, self.sides)

    def excess(self) -> float:
        """How much more company a held-out row has in training than a row to predict does, against noise.

        Adding one of a group's own attributes raises it, since only strangers stop agreeing. Adding a column
        that varies within groups lowers it.
        """
        trained = self.sizes.sum() - (1 if self.sides.late is None else self.held.sum())
        within = self.held @ self.company / 2
        across = (
            self.wanted @ self.sizes / 2 * (self.held.sum() / self.wanted.sum()) * trained / self.sizes.sum()
        )
        return float((within - across) / (np.sqrt(within + across + 1) + across / 20))

    def new_groups(self) -> NewGroups | None:
        repeated, recurring = self.repeated, float(self.wanted[self.sizes > 0].sum() / self.wanted.sum())
        if repeated < LEAST_REPEATED or recurring > MOST_RECURRING * repeated:
            return None
        shares = np.clip([[recurring, 1 - recurring], [repeated, 1 - repeated]], 1 / self.held.sum(), None)
        surprise = min(self.wanted.sum(), self.held.sum()) * shares[0] @ np.log(shares[0] / shares[1])
        few = np.count_nonzero(self.sizes > 1) < LEAST_GROUPS or self.sizes.max() > self.sizes.sum() / 2
        return None if few or surprise < LEAST_SURPRISE else NewGroups(self.columns, repeated, recurring)


def find_new_groups(
    train: pd.DataFrame, test: pd.DataFrame, seed: int = 0, late: np.ndarray | None = None
) -> NewGroups | None:
    """One column that names the groups or, failing that, the attributes that a group's rows repeat. `late`
    marks the training rows that a split by time holds out."""
    rng = np.random.default_rng(seed)
    rows, wanted = (rng.permutation(len(table))[:MOST_ROWS] for table in (train, test))
    # In a very wide table, the groups' attributes are sought among its labels and its first numbers.
    spare = [name for name in train.select_dtypes("float").columns[MOST_NUMBERS:] if not names_groups(name)]
    train, test = (table.drop(columns=spare) for table in (train, test))
    both = pd.concat([train.iloc[rows], test.iloc[wanted]], ignore_index=True)
    sides = Sides(both.index < len(rows), None if late is None else np.r_[late[rows], [False] * len(wanted)])
    columns = [Partition((str(name),), codes_of(column), sides) for name, column in both.items()]
    found = [groups for column in columns if (groups := column.new_groups())]
    named = {str(name): names_groups(str(name)) for name in both}
    if labels := [g for g in found if named[g.columns[0]] or both[g.columns[0]].dtype.kind == "O"]:
        return max(labels, key=lambda g: (round(g.repeated - g.recurring, 1), named[g.columns[0]]))
    # A number can be shared by strangers, so the other attributes are sought even if one seems enough.
    blank = both[sides.train].isna().mean()
    usable = [c for c in columns if c.repeated >= LEAST_REPEATED and blank[c.columns[0]] <= MOST_BLANK]
    usable.sort(key=lambda column: column.sizes @ column.sizes)
    promising = sorted(usable, key=lambda column: -column.excess())[: STARTS // 2]
    grown = (grow(start, usable[:MOST_COLUMNS]) for start in dict.fromkeys([*promising, *usable[:STARTS]]))
    found += [groups for each in grown if (groups := each.new_groups())]
    return max(found, key=lambda groups: groups.repeated - groups.recurring, default=None)


def codes_of(column: pd.Series) -> np.ndarray:
    codes = pd.factorize(column)[0]
    # A blank id is nobody's, but a blank attribute is as much a value as any.
    blank = len(codes) + np.arange(len(codes)) if names_groups(str(column.name)) else codes.max() + 1
    return np.where(codes < 0, blank, codes)


def grow(found: Partition, columns: list[Partition]) -> Partition:
    while len(found.columns) < MOST_ATTRIBUTES:
        options = (found.refined(column) for column in columns if column.columns[0] not in found.columns)
        best = max(options, key=Partition.excess, default=found)
        if best.excess() <= max(found.excess(), 0) * 1.001:
            break
        found = best
        if found.excess() < (HINT if len(found.columns) > 2 else HINT / 2):
            break
    return found


def names_groups(name: str) -> bool:
    return is_id_name(name) or is_subject_name(name)


def find_possible_groups(train: pd.DataFrame, seed: int = 0) -> tuple[str, ...]:
    """Without rows to predict: a repeated id, or attributes that repeat together far more than by chance."""
    rng, train = np.random.default_rng(seed), train.sample(min(len(train), MOST_ROWS), random_state=seed)
    ids = {str(name): train[name].value_counts() for name in train if names_groups(str(name))}
    for name, sizes in sorted(ids.items(), key=lambda item: -len(item[1])):
        if len(sizes) >= LEAST_POSSIBLE_GROUPS and sizes[sizes > 1].sum() >= LEAST_REPEATED * len(train):
            return (name,)
    strangers = {name: column.iloc[rng.permutation(len(train))].to_numpy() for name, column in train.items()}
    found = find_new_groups(train, pd.DataFrame(strangers).astype(train.dtypes), seed)
    return found.columns if found else ()
