"""Add each label's position among the sorted training labels."""

from typing import Any

import numpy as np
import pandas as pd


def sort_key(text: str) -> str:
    return f"{len(text):06d}{text}"


class SortedLabelOrder:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        sizes = X[self.ctx["categorical"]].nunique().astype(int)
        names = sizes[sizes > 8].nlargest(20).index
        self.keys = {
            name: np.array(sorted(map(sort_key, X[name].dropna().unique())), dtype=object) for name in names
        }
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, keys in self.keys.items():
            codes, levels = pd.factorize(X[name])
            positions = np.searchsorted(keys, np.array([*map(sort_key, levels)], dtype=object))
            X[f"{name}__position"] = np.append(positions, np.nan)[codes]
        return X


def build(ctx: dict[str, Any]) -> SortedLabelOrder:
    return SortedLabelOrder(ctx)
