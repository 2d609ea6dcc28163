"""Check a batch of rows to predict against what the training rows were like."""

from __future__ import annotations

import math
import zlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from profilers.parsing import wide_numbers

MOST_ROWS = 100_000
MOST_CATEGORIES = 300
# A fault must affect this share of the batch, and chance must explain it less often than this.
MOST_OF = 0.5
CHANCE = 1e-4
OTHER_SCALE = 5

Expected = dict[str, Any]


def expectations(X: pd.DataFrame, changing: Collection[str] = ()) -> dict[str, Expected]:
    """What each typed column is like, as plain data. Columns in `changing`, such as times, free text and
    groups, are meant to have new values. Categories are kept as checksums, so that no cell is stored."""
    found: dict[str, Expected] = {}
    X = X.iloc[:: -(-len(X) // MOST_ROWS) or 1]
    ready = wide_numbers(X)
    for name in X:
        column = ready[name] if name in ready else X[name].to_numpy()
        known = column[~pd.isna(column)]
        facts: dict[str, Any] = {"blank": (len(column) - len(known) + 1) / (len(column) + 2)}
        if name in changing or not len(known):
            pass
        elif column.dtype.kind == "f":
            facts |= {"min": float(known.min()), "max": float(known.max())}
            if len(sizes := np.sort(np.abs(known[known != 0]))):
                facts["sizes"] = sizes[np.arange(1, 4) * len(sizes) // 4].tolist()
        elif column.dtype.kind == "O":
            counts = X[name].value_counts().head(MOST_CATEGORIES)
            # Each value's first row was new when it came, so it is not counted as met before.
            facts |= {
                "values": " ".join(map(checksum, counts.index)),
                "met": float((counts - 1).sum() / len(known)),
            }
        found[str(name)] = facts
    return found


def from_profile(columns: list[Mapping[str, Any]]) -> dict[str, Expected]:
    """What can be told from a profile alone, for a run that recorded no more."""
    ranges = {c["name"]: {k: c["figures"][k] for k in ("min", "max") if k in c["figures"]} for c in columns}
    return {c["name"]: {"blank": min(c["missing"] + 0.01, 1), **ranges[c["name"]]} for c in columns}


def checksum(value: str) -> str:
    return f"{zlib.crc32(value.encode(errors='replace')):08x}"


def batch_warnings(X: pd.DataFrame, expected: Mapping[str, Expected]) -> Iterator[str]:
    """One for each column that is newly blank, mostly unseen or on another scale. Each names no other."""
    for name, column in X.items():
        if (facts := expected.get(str(name))) and (fault := fault_of(column.to_numpy(), facts)):
            yield f"{name!r} {fault}."


def fault_of(column: np.ndarray, facts: Expected) -> str | None:
    """On arrays, since with pandas the check of one row would take longer than its prediction."""
    known = column[~(blank := pd.isna(column))]
    if far_more(blank, facts["blank"]):
        return f"is blank in {blank.mean():.0%} of these rows, against {facts['blank']:.0%} in training"
    if "values" in facts and len(known):
        usual = set(facts["values"].split())
        codes, values = pd.factorize(known)
        unseen = np.array([checksum(value) not in usual for value in values])[codes]
        if far_more(unseen, 1 - facts["met"]):
            example = str(known[unseen][0])[:40]
            share = f"{unseen.mean():.0%} of these rows"
            return f"has values that were rare or absent in training, such as {example!r}, in {share}"
    if "min" in facts and column.dtype.kind == "f" and len(known) and on_another_scale(known, facts):
        return (
            f"seems to be on another scale: its median is {np.median(known):.4g} here, and in training it "
            f"ran from {facts['min']:.4g} to {facts['max']:.4g}"
        )
    return None


def on_another_scale(known: np.ndarray, facts: Expected) -> bool:
    """Far outside the training range, or several times larger or smaller than is usual."""
    margin = (facts["max"] - facts["min"]) / 2
    if far_more((known < facts["min"] - margin) | (known > facts["max"] + margin), 0.005):
        return True
    if "sizes" not in facts or not len(sizes := np.abs(known[known != 0])):
        return False
    low, middle, high = facts["sizes"]
    if (median := np.median(sizes)) > OTHER_SCALE * middle:
        return far_more(sizes > high, 0.25) and sizes.max() > max(-facts["min"], facts["max"])
    return median < middle / OTHER_SCALE and far_more(sizes < low, 0.25) and sizes.max() < middle


def far_more(flags: Any, usual: float) -> bool:
    """Whether most rows are flagged, at least half of those that would not usually be, and not by chance."""
    share, rows = float(np.mean(flags)), len(flags)
    if share < usual + MOST_OF * (1 - usual) or usual > 0.8:
        return False
    rest = (1 - share) * math.log((1 - share) / (1 - usual)) if share < 1 else 0.0
    return rows * (share * math.log(share / usual) + rest) > -math.log(CHANCE)
