"""The typed rows that challenges are measured on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from profilers.model import Column
from profilers.parsing import parse_dates, parse_numbers, parse_strings

MAX_ROWS = 50_000
MAX_CELLS = 2_000_000


@dataclass(frozen=True)
class Measured:
    """One column as floats, NaN for missing: numbers, days, or for strings positions in `labels`."""

    column: Column
    train: np.ndarray
    test: np.ndarray | None
    labels: list[str] | None = None

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def known(self) -> np.ndarray:
        return self.train[~np.isnan(self.train)]

    @property
    def counts(self) -> np.ndarray:
        """For strings, each label's number of training rows; 0 for a label that only test rows have."""
        return np.bincount(self.known.astype(int), minlength=len(self.labels or ()))

    def unseen(self) -> float | None:
        """The share of test rows whose value no training row has."""
        if self.test is None or np.isnan(self.test).all():
            return None
        return float(1 - np.isin(self.test[~np.isnan(self.test)], self.known).mean())


def sample_rows(rows: int, columns: int, seed: int) -> np.ndarray:
    """Row positions in random order: all of them, unless the table is large."""
    return np.random.default_rng(seed).permutation(rows)[
        : min(MAX_ROWS, max(500, MAX_CELLS // (columns + 1)))
    ]


def measure(column: Column, train: pd.Series, test: pd.Series | None, decimals: tuple[str, str]) -> Measured:
    parts = [train] if test is None else [train, test]
    labels = None
    if column.kind in ("numeric", "numeric_text"):
        values = [
            parse_numbers(p, {"decimal": d, **column.parse}) for p, d in zip(parts, decimals, strict=False)
        ]
    elif column.kind == "date":
        values = [
            (parse_dates(p, column.parse) - np.datetime64(0, "D")) / np.timedelta64(1, "D") for p in parts
        ]
    else:
        codes, found = pd.factorize(np.concatenate([parse_strings(part, column.parse) for part in parts]))
        values, labels = np.split(np.where(codes < 0, np.nan, codes), [len(train)]), found.tolist()
    return Measured(column, values[0], None if test is None else values[1], labels)
