"""Add a low-rank summary of the character n-grams of many-valued strings."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer


class CharacterNgrams:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        sizes, self.models = X[self.ctx["categorical"]].nunique().astype(int), {}
        for name in sizes[sizes > 20].nlargest(3).index:
            strings = [text[:100] for text in X[name].dropna().unique()[:20_000]]
            grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), max_features=20_000)
            matrix = grams.fit_transform(strings)
            size = min(16, len(strings) // 4, matrix.shape[1] - 1)
            self.models[name] = grams, TruncatedSVD(size, n_iter=3, random_state=self.ctx["seed"]).fit(matrix)
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, (grams, svd) in self.models.items():
            codes, distinct = pd.factorize(X[name])
            scores = svd.transform(grams.transform([text[:100] for text in [*distinct, ""]]))[codes]
            X = X.join(pd.DataFrame(scores).add_prefix(f"{name}__spelling_"))
        return X


def build(ctx: dict[str, Any]) -> CharacterNgrams:
    return CharacterNgrams(ctx)
