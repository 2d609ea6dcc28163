"""Drop the columns that only say when a row happened, since their values will never come again."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.clock import time_proxies


class DropTime:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.dropped = time_proxies(X, self.ctx)[: X.shape[1] - 1]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=self.dropped)


def build(ctx: dict[str, Any]) -> DropTime:
    return DropTime(ctx)
