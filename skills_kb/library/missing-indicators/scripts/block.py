"""Flag missing values, and count them in each row."""

from typing import Any

import numpy as np
import pandas as pd


class MissingIndicators:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        share = X.isna().mean()
        self.counted = list(share.index[(share > 0) & (share < 1)])
        # Columns that go missing together need only one flag.
        patterns = {np.packbits(X[n].isna()).tobytes(): n for n in self.counted if n in self.ctx["numeric"]}
        self.flagged = sorted(patterns.values(), key=lambda name: abs(share[name] - 0.5))[:30]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        new = {f"{name}__missing": X[name].isna() for name in self.flagged}
        if len(self.counted) > 1:
            new["row__missing"] = X[self.counted].isna().sum(axis=1)
        return X.assign(**new)


def build(ctx: dict[str, Any]) -> MissingIndicators:
    return MissingIndicators(ctx)
