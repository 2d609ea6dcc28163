"""Columns of a particular kind: strings, numbered families and coordinates."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd


def per_value(column: pd.Series, function: Callable[[str], Any]) -> pd.Series:
    """Call a function once for each distinct string."""
    return column.map({text: function(text) for text in column.dropna().unique()})


def column_families(names: list[str]) -> dict[str, list[str]]:
    """Columns whose names differ only in a number, in the order of that number."""
    families: dict[str, list[tuple[int, str]]] = {}
    for name in names:
        if found := re.fullmatch(r"(.*?)(\d+)(\D*)", name):
            families.setdefault(f"{found[1]}#{found[3]}", []).append((int(found[2]), name))
    return {stem: [name for _, name in sorted(found)] for stem, found in families.items() if len(found) > 2}


def coordinate_pairs(ctx: dict[str, Any]) -> list[tuple[str, str]]:
    """The (latitude, longitude) columns that the profiler found."""
    found = ctx["challenges"].get("coordinates", [])
    pairs = zip(found[::2], found[1::2], strict=False)
    return [pair for pair in pairs if set(pair) <= set(ctx["numeric"])][:3]


def on_globe(X: pd.DataFrame, pair: tuple[str, str]) -> np.ndarray:
    """Points in kilometres from the Earth's centre: straight lines are right at any latitude."""
    latitude, longitude = np.radians(X[list(pair)].to_numpy()).T
    flat = np.cos(latitude)
    return 6371 * np.column_stack([flat * np.cos(longitude), flat * np.sin(longitude), np.sin(latitude)])
