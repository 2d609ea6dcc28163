from typing import Any

import numpy as np
import pandas as pd

LONG_RUN = 6


class DropStuckReadings:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.keys = [*ctx["entities"], ctx["time"]]

    def fit_resample(
        self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        order = X.sort_values(self.keys, kind="stable").index.to_numpy()
        run = np.cumsum(pd.Series(y[order]).diff().ne(0).to_numpy())
        lengths = np.bincount(run)
        keep = np.ones(len(y), dtype=bool)
        if np.mean(lengths[1:] == 1) > 0.9:
            keep[order] = lengths[run] < LONG_RUN
        return X[keep], y[keep], weight[keep]


def build(ctx: dict[str, Any]) -> DropStuckReadings:
    return DropStuckReadings(ctx)
