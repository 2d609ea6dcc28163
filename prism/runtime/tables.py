"""Steps on whole tables that a run and its `pipeline.py` share."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd


def sample_rows(X: pd.DataFrame, y: np.ndarray, limit: int, ctx: dict[str, Any]) -> np.ndarray:
    """Positions of about `limit` rows: the latest if time matters, else random ones with every class."""
    if limit >= len(y):
        return np.arange(len(y))
    if ctx["time"]:
        return np.sort(np.argsort(X[ctx["time"]].to_numpy(), kind="stable")[-limit:])
    order = np.random.default_rng(ctx["seed"]).permutation(len(y))
    keep = np.arange(len(y)) < limit
    if ctx["task"] == "classification":
        keep |= pd.Series(y[order]).groupby(y[order]).cumcount().to_numpy() < 10
    return np.sort(order[keep])


def as_submission(
    table: pd.DataFrame, header: list[str], renamed: dict[str, str], numbered: dict[str, int]
) -> pd.DataFrame:
    """In a sample submission's columns. A class that the training rows lack has a probability of zero."""
    table = table.rename(columns=renamed)
    for name, first in numbered.items():
        table[name] = np.arange(len(table)) + first
    return table.reindex(columns=list(dict.fromkeys([*header, *table.columns])), fill_value=0.0)
