"""Number the training rows for inner splits. This module is copied into `pipeline.py` where it is needed."""

from __future__ import annotations

import numpy as np
import pandas as pd

MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def elapsed(table: pd.DataFrame, terms: dict[str, float]) -> np.ndarray:
    """Each row's time: a weighted sum of columns, with dates as days and months' names as their numbers."""
    total = np.zeros(len(table))
    for name, weight in terms.items():
        column = table[name]
        if column.dtype.kind == "M":
            column = (column - pd.Timestamp(0)) / pd.Timedelta(days=1)
        elif column.dtype.kind == "O":
            codes, cells = pd.factorize(column)
            cells = pd.Series(cells, dtype=object).astype(str)
            months = cells.str[:3].str.lower().map({month: n for n, month in enumerate(MONTH_NAMES, 1)})
            column = pd.Series([*months.fillna(pd.to_numeric(cells, errors="coerce")), np.nan]).iloc[codes]
        total += weight * column.to_numpy(dtype="float64")
    return total


def group_codes(table: pd.DataFrame, names: list[str]) -> np.ndarray:
    """The same code for rows that agree in these columns. A row with only blanks there gets its own."""
    codes = table.groupby(names, dropna=False, sort=False).ngroup().to_numpy()
    return np.where(table[names].isna().all(axis=1), len(codes) + np.arange(len(codes)), codes)


def split_units(table: pd.DataFrame, clock: dict[str, float], groups: list[str], seed: int) -> np.ndarray:
    """Rows with the same number stay together in any split, and the higher numbers are held out first: the
    latest times, or groups in a random order."""
    order = np.nan_to_num(elapsed(table, clock), nan=-np.inf)
    if groups:
        codes = group_codes(table, groups)
        drawn = np.random.default_rng(seed).permutation(codes.max() + 1)[codes]
        order = pd.Series(order).groupby(codes).transform("min").rank(method="dense").to_numpy()
        order = order * (drawn.max() + 1) + drawn
    return np.unique(order, return_inverse=True)[1]
