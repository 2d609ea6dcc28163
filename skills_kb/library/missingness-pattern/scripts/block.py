"""Add which columns are missing as one categorical column."""

from typing import Any

import numpy as np
import pandas as pd


class MissingnessPattern:
    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        share = X.isna().mean()
        self.names = list(share[share.between(0.02, 0.98)].nlargest(30).index)
        counts = self.patterns(X).value_counts()
        self.common = counts.index[counts >= 5]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if len(self.names) < 2:
            return X
        patterns = self.patterns(X)
        return X.assign(missing__pattern=patterns.where(patterns.isin(self.common), -1).astype(object))

    def patterns(self, X: pd.DataFrame) -> pd.Series:
        return pd.Series(X[self.names].isna().to_numpy(dtype=int) @ 2 ** np.arange(len(self.names)))


def build(ctx: dict[str, Any]) -> MissingnessPattern:
    return MissingnessPattern()
