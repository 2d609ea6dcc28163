"""Add a flag for each of the words that go most clearly with the target."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import some_rows, target_columns
from sklearn.feature_extraction.text import CountVectorizer


class KeywordFlags:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        rows, self.finders = some_rows(X, self.ctx, 30_000), {}
        Y = target_columns(y, self.ctx)[rows]
        Y = (Y - Y.mean(axis=0)) / np.maximum(Y.std(axis=0), 1e-12)
        for name in self.ctx["text"][:3]:
            words = CountVectorizer(binary=True, ngram_range=(1, 2), min_df=5, max_features=20_000)
            try:
                has = words.fit_transform(X[name].iloc[rows].fillna(""))
            except ValueError:  # No word is frequent enough.
                continue
            count = np.asarray(has.sum(axis=0)).ravel()
            z = np.abs(has.T @ Y).max(axis=1) / np.sqrt(count * (1 - count / len(rows)) + 1)
            best = [k for k in np.argsort(-z, kind="stable")[:30] if z[k] > np.sqrt(2 * np.log(len(z) + 20))]
            if best:
                vocabulary = words.get_feature_names_out()[best]
                self.finders[name] = CountVectorizer(
                    binary=True, ngram_range=(1, 2), vocabulary=vocabulary
                ).fit([""])
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, finder in self.finders.items():
            flags = finder.transform(X[name].fillna("")).toarray()
            X = X.join(
                pd.DataFrame(flags, columns=finder.get_feature_names_out()).add_prefix(f"{name}__says__")
            )
        return X


def build(ctx: dict[str, Any]) -> KeywordFlags:
    return KeywordFlags(ctx)
