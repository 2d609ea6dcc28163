"""Add a flag for each common item of a delimited list, and the number of items."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd


def items(text: str) -> set[str]:
    return {item.strip(" '\"[]{}").lower() for item in re.split(r"[,;|]", text)} - {""}


class MultiValueFlags:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.common = {}
        for name in self.ctx["categorical"] + self.ctx["text"]:
            lists = [items(text) for text in X[name].dropna().head(5000)]
            counts = Counter(item for found in lists for item in sorted(found))
            common = {item: n for item, n in counts.most_common(30) if n >= 4}
            listed = sum(len(found) > 1 for found in lists) > 0.1 * len(lists)
            if listed and sum(common.values()) > 0.3 * counts.total() and len(self.common) < 4:
                self.common[name] = list(common)
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, common in self.common.items():
            codes, distinct = pd.factorize(X[name])
            rows = [
                [len(found), *(item in found for item in common)] for found in map(items, [*distinct, ""])
            ]
            labels = [f"{name}__items", *(f"{name}__has__{item}" for item in common)]
            X = X.join(pd.DataFrame(np.array(rows, dtype=float)[codes], columns=labels))
        return X


def build(ctx: dict[str, Any]) -> MultiValueFlags:
    return MultiValueFlags(ctx)
