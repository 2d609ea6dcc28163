"""Add simple measures of how each text is written."""

from typing import Any

import numpy as np
import pandas as pd

MEASURES = ["length", "words", "distinct_words", "capitals", "digits", "exclamations", "questions"]


def measure(text: str) -> list[float]:
    words, size = text.lower().split(), max(len(text), 1)
    shares = [
        len(set(words)) / max(len(words), 1),
        sum(map(str.isupper, text)) / size,
        sum(map(str.isdigit, text)) / size,
    ]
    return [len(text), len(words), *shares, text.count("!"), text.count("?")]


class TextStatistics:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name in self.ctx["text"][:6]:
            codes, distinct = pd.factorize(X[name])
            found = np.array([measure(text) for text in [*distinct, ""]])[codes]
            X = X.assign(**{f"{name}__{label}": found[:, k] for k, label in enumerate(MEASURES)})
        return X


def build(ctx: dict[str, Any]) -> TextStatistics:
    return TextStatistics(ctx)
