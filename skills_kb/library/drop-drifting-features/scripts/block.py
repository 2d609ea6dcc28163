"""Drop the columns that the profiler found to differ between training and test rows."""

from typing import Any

import numpy as np
import pandas as pd


class DropDrifting:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        keys = [self.ctx["group"], self.ctx["time"], *self.ctx["entities"]]
        drifting = [n for n in self.ctx["challenges"].get("train-test-shift", []) if n in X and n not in keys]
        self.dropped = drifting[: X.shape[1] // 3]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=self.dropped)


def build(ctx: dict[str, Any]) -> DropDrifting:
    return DropDrifting(ctx)
