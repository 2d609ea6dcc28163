"""Split delimited labels into one column for each position."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.columns import per_value

DELIMITERS = ["/", ">", "::", "|", "_", "-", ".", ","]


class PathLevels:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.fields = []
        for name in self.ctx["categorical"]:
            sample = list(X[name].dropna().head(3000))
            mark = max(DELIMITERS, key=lambda mark: sum(mark in text for text in sample))
            if sum(mark in text for text in sample) > 0.8 * len(sample):
                fields = pd.DataFrame([text.split(mark)[:4] for text in sample])
                most = min(len(set(sample)) - 1, len(sample) / 4)
                self.fields += [(name, mark, k) for k in fields if 2 <= fields[k].nunique() <= most]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, mark, k in self.fields[:16]:
            field = per_value(X[name], lambda text, m=mark, k=k: "".join(text.split(m)[k : k + 1]).strip())
            X[f"{name}__level_{k + 1}"] = field.astype(object)
        return X


def build(ctx: dict[str, Any]) -> PathLevels:
    return PathLevels(ctx)
