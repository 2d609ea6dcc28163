"""The only two ways in which a block splits its training rows.

`rows` says which of the block's rows to split: their positions among the rows that the block was given, or a
part of `X`, whose index holds those positions. A split is two masks over `rows`: those to fit, and those held
out. Callers use both, and never take one for the complement of the other.
"""

from typing import Any

import numpy as np
import pandas as pd


def inner_folds(
    ctx: dict[str, Any], rows: Any, count: int, y: np.ndarray | None = None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to `count` pairs of masks, of rows to fit and rows held out. The first pair may be used alone.

    If `rows` is a table with the group column, a group stays together, as it does in validation.
    """
    grouped = isinstance(rows, pd.DataFrame) and ctx["group"] in rows
    unit = pd.factorize(rows[ctx["group"]])[0] + 1 if grouped else np.arange(len(rows))
    fold = np.random.default_rng(ctx["seed"]).permutation(unit.max() + 1)[unit] % count
    if y is not None and ctx["n_classes"]:
        fold[np.unique(y, return_index=True)[1]] = -1  # Every class stays learnable.
    return [(~held, held) for held in (fold == k for k in range(count)) if 0 < held.sum() < len(rows)]


def holdout(ctx: dict[str, Any], rows: Any, size: float, y: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """Masks of rows to fit and rows held out. `size` is a number of rows or, below 1, each row's chance."""
    rng, held = np.random.default_rng(ctx["seed"]), np.zeros(len(rows), dtype=bool)
    held[rng.random(len(rows)) < size if size < 1 else rng.permutation(len(rows))[: int(size)]] = True
    if y is not None and ctx["n_classes"]:
        held[np.unique(y, return_index=True)[1]] = False  # Every class stays learnable.
    return ~held, held
