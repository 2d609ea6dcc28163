"""Add the leading and trailing token of strings, where these group many values together."""

import re
from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.columns import per_value

TOKEN = re.compile(r"[^\W\d_]+|\d+")


def part_of(column: pd.Series, position: int) -> pd.Series:
    return per_value(column, lambda text: (TOKEN.findall(text.lower()) or [""])[position]).astype(object)


class StringParts:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.parts = []
        for name in self.ctx["categorical"] + self.ctx["text"]:
            sample = X[name].dropna().head(5000)
            most = min(sample.nunique() / 2, len(sample) / 5)
            for label, position in (("first", 0), ("last", -1)):
                if 2 <= part_of(sample, position).nunique() <= most:
                    self.parts.append((name, label, position))
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(**{f"{name}__{label}": part_of(X[name], at) for name, label, at in self.parts[:16]})


def build(ctx: dict[str, Any]) -> StringParts:
    return StringParts(ctx)
