"""Flag the values that pile up at either end of a continuous column."""

from typing import Any

import numpy as np
import pandas as pd


class FlagBoundaries:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.ends = []
        for name in self.ctx["numeric"]:
            for label, end in (("floor", X[name].min()), ("cap", X[name].max())):
                if (X[name] == end).mean() > 0.05 and X[name].nunique() > 20:
                    self.ends.append((name, label, end))
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(**{f"{name}__at_{label}": X[name] == end for name, label, end in self.ends[:30]})


def build(ctx: dict[str, Any]) -> FlagBoundaries:
    return FlagBoundaries(ctx)
