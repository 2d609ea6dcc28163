"""Add a low-rank summary of each text column's TF-IDF matrix."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.screening import some_rows
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer


class TextSvd:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.models = {}
        names = self.ctx["text"][:4]
        for name in names:
            texts = X[name].iloc[some_rows(X, self.ctx, 20_000)].fillna("")
            words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, max_features=20_000, sublinear_tf=True)
            try:
                matrix = words.fit_transform(texts)
            except ValueError:  # No word occurs twice.
                continue
            size = min(64 // max(2, len(names)), len(texts) // 15 + 1, matrix.shape[1] - 1)
            if size:
                self.models[name] = (
                    words,
                    TruncatedSVD(size, n_iter=3, random_state=self.ctx["seed"]).fit(matrix),
                )
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, (words, svd) in self.models.items():
            scores = svd.transform(words.transform(X[name].fillna("")))
            X = X.assign(**{f"{name}__svd_{k}": score for k, score in enumerate(scores.T)})
        return X


def build(ctx: dict[str, Any]) -> TextSvd:
    return TextSvd(ctx)
