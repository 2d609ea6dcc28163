"""The only two ways in which a block splits its training rows.

`rows` says which of the block's rows to split: their positions among the rows that the block was given, or a
part of `X`, whose index holds those positions. A split is two masks over `rows`: those to fit, and those held
out. Callers use both, and never take one for the complement of the other.
"""

from typing import Any

import numpy as np


def places(ctx: dict[str, Any], rows: Any) -> np.ndarray:
    """Each row's place from 0 to 1, equal within a time or a group. The highest are held out first."""
    units = ctx["units"][getattr(rows, "index", rows)]
    return np.searchsorted(np.sort(units), units) / len(units)


def inner_folds(
    ctx: dict[str, Any], rows: Any, count: int, y: np.ndarray | None = None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to `count` pairs of masks, of rows to fit and rows held out. The first pair may be used alone.

    As in validation, a group stays together, and where time matters a fold is fitted on earlier rows.
    """
    if ctx["units"] is None:
        fold = np.random.default_rng(ctx["seed"]).permutation(len(rows)) % count
    else:
        fold = np.unique(-np.floor(places(ctx, rows) * count), return_inverse=True)[1]
    pairs = [(fold > k if ctx["clock"] else fold != k, fold == k) for k in range(fold.max() + 1)]
    if ctx["clock"]:
        # Nothing comes before the earliest rows, so the ones just after them stand in.
        pairs[-1] = (fold == fold.max() - 1, fold == fold.max())
    always = np.zeros(len(rows), dtype=bool)
    if y is not None and ctx["n_classes"]:
        always[np.unique(y, return_index=True)[1]] = True  # Every class stays learnable.
    return [(kept | always, held & ~always) for kept, held in pairs if kept.any() and (held & ~always).any()]


def holdout(ctx: dict[str, Any], rows: Any, size: float, y: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """Masks of rows to fit and rows held out. `size` is a number of rows or, below 1, a share of them."""
    if ctx["units"] is None:
        rng, held = np.random.default_rng(ctx["seed"]), np.zeros(len(rows), dtype=bool)
        held[rng.random(len(rows)) < size if size < 1 else rng.permutation(len(rows))[: int(size)]] = True
    else:
        place = places(ctx, rows)
        place = place if place.any() else np.arange(len(rows)) / len(rows)  # One unit cannot stay whole.
        held = (place >= min(1 - (size if size < 1 else size / len(rows)), place.max())) & bool(size)
    if y is not None and ctx["n_classes"]:
        held[np.unique(y, return_index=True)[1]] = False  # Every class stays learnable.
    return ~held, held
