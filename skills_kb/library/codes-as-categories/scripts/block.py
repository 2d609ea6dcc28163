"""Add a categorical copy of integer columns that look like codes."""

from typing import Any

import numpy as np
import pandas as pd


class CodesAsCategories:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        suspects = self.ctx["challenges"].get("coded-categories") or self.ctx["numeric"]
        whole = [n for n in suspects if n in self.ctx["numeric"] and (X[n].dropna() % 1 == 0).all()]
        self.names = [name for name in whole if 3 <= X[name].nunique() <= len(X) / 5][:20]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(**{f"{name}__code": X[name].astype(object) for name in self.names})


def build(ctx: dict[str, Any]) -> CodesAsCategories:
    return CodesAsCategories(ctx)
