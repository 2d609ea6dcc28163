"""Replace rare labels by the frequent label that they closely resemble."""

from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.columns import per_value


def corrected(text: str, common: list[str]) -> str:
    if len(text) < 5 or text in common or any(map(str.isdigit, text)):
        return text
    return next(iter(get_close_matches(text, common, n=1, cutoff=0.8)), text)


class MergeMisspelt:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.common = {}
        for name in self.ctx["categorical"]:
            counts = X[name].value_counts()
            common = list(counts.index[counts >= 4])
            if 0 < len(common) <= 200 and len(common) < len(counts) <= 2000:
                self.common[name] = common
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, common in self.common.items():
            X[name] = per_value(X[name], lambda text, known=common: corrected(text, known)).astype(object)
        return X


def build(ctx: dict[str, Any]) -> MergeMisspelt:
    return MergeMisspelt(ctx)
