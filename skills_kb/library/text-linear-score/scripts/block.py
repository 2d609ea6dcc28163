"""Add the out-of-fold prediction of a ridge model on the text's TF-IDF."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from skill_helpers.screening import some_rows, target_columns
from skill_helpers.splits import inner_folds
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge


class TextScore:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.words = {}
        for name in self.ctx["text"][:6]:
            words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, max_features=50_000, sublinear_tf=True)
            try:
                self.words[name] = words.fit(X[name].iloc[some_rows(X, self.ctx, 50_000)].fillna(""))
            except ValueError:  # No word occurs twice.
                continue
        if not self.words:
            return X
        matrix, Y = self.matrix(X), target_columns(y, self.ctx)
        scores = np.zeros(Y.shape)
        for kept, held in inner_folds(self.ctx, X, 5):
            scores[held] = self.ridge(matrix[kept], Y[kept]).predict(matrix[held]).reshape(held.sum(), -1)
        self.model = self.ridge(matrix, Y)
        return self.joined(X, scores)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.joined(X, self.model.predict(self.matrix(X))) if self.words else X

    def matrix(self, X: pd.DataFrame) -> sparse.csr_matrix:
        return sparse.hstack(
            [words.transform(X[name].fillna("")) for name, words in self.words.items()]
        ).tocsr()

    @staticmethod
    def ridge(matrix: sparse.csr_matrix, Y: np.ndarray) -> Ridge:
        return Ridge(alpha=1.5, solver="lsqr", max_iter=40, tol=1e-3).fit(matrix, Y)

    @staticmethod
    def joined(X: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
        return X.assign(**{f"text__score_{k}": score for k, score in enumerate(scores.reshape(len(X), -1).T)})


def build(ctx: dict[str, Any]) -> TextScore:
    return TextScore(ctx)
