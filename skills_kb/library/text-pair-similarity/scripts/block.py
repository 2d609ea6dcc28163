"""Add measures of the words that two text columns share."""

import re
from collections import Counter
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


class TextPairSimilarity:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        names = self.ctx["text"][:3]
        self.pairs = list(combinations(names, 2))
        self.counts = Counter(
            word for name in names for text in X[name].dropna().head(20_000) for word in words(text)
        )
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for a, b in self.pairs:
            found = [
                self.compare(words(p), words(q))
                for p, q in zip(X[a].fillna(""), X[b].fillna(""), strict=True)
            ]
            labels = ["jaccard", "first_covered", "second_covered", "rare_shared"]
            X = X.join(pd.DataFrame(found, columns=labels).add_prefix(f"{a}__{b}__"))
        return X

    def compare(self, a: set[str], b: set[str]) -> list[float]:
        shared = sorted(a & b)
        rarity = sum(1 / np.log(2 + self.counts[word]) for word in shared)
        return [*(len(shared) / max(len(whole), 1) for whole in (a | b, a, b)), rarity]


def build(ctx: dict[str, Any]) -> TextPairSimilarity:
    return TextPairSimilarity(ctx)
