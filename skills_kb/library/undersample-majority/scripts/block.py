"""Sample the commonest class down to a multiple of the next one."""

from typing import Any

import numpy as np
import pandas as pd


class Undersample:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_resample(
        self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        sizes = np.bincount(y, minlength=2)
        wanted = max(50, int(self.ctx["params"].get("ratio", 3) * np.sort(sizes)[-2]))
        majority = np.random.default_rng(self.ctx["seed"]).permutation(np.flatnonzero(y == sizes.argmax()))
        keep = np.ones(len(y), dtype=bool)
        keep[majority[wanted:]] = False
        return X[keep], y[keep], weight[keep]


def build(ctx: dict[str, Any]) -> Undersample:
    return Undersample(ctx)
