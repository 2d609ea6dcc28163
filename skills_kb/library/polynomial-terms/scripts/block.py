"""Add second-order terms of the strongest numeric columns."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.encoders import standardiser
from skill_helpers.screening import strongest, target_columns


class PolynomialTerms:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        limit = int(np.clip(np.sqrt(len(X) / 8), 2, 7))
        self.names = list(strongest(X, target_columns(y, self.ctx), self.ctx, limit).index)
        self.scaler = standardiser().fit(X[self.names]) if self.names else None
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if self.scaler is None:
            return X
        scaled = dict(zip(self.names, np.clip(self.scaler.transform(X[self.names]), -4, 4).T, strict=True))
        pairs = [*((name, name) for name in self.names), *combinations(self.names, 2)]
        return X.assign(**{f"{a}__with__{b}": scaled[a] * scaled[b] for a, b in pairs})


def build(ctx: dict[str, Any]) -> PolynomialTerms:
    return PolynomialTerms(ctx)
