"""Add the out-of-fold prediction of a ridge model on the text's TF-IDF."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge


def target_columns(y: np.ndarray, ctx: dict[str, Any]) -> np.ndarray:
    """The target itself, or an indicator for each of the commonest classes."""
    if not ctx["n_classes"]:
        return y[:, None]
    commonest = np.argsort(-np.bincount(y.astype(int)), kind="stable")
    return (y[:, None] == commonest[: 1 if ctx["n_classes"] == 2 else 8]).astype(float)


def inner_folds(X: pd.DataFrame, ctx: dict[str, Any], count: int) -> list[np.ndarray]:
    """Masks of held-out rows. A group stays together, as it does in validation."""
    unit = pd.factorize(X[ctx["group"]])[0] + 1 if ctx["group"] in X else np.arange(len(X))
    fold = np.random.default_rng(ctx["seed"]).permutation(unit.max() + 1)[unit] % count
    return [held for held in (fold == k for k in range(count)) if 0 < held.sum() < len(X)]


def some_rows(X: pd.DataFrame, ctx: dict[str, Any], limit: int) -> np.ndarray:
    return np.sort(np.random.default_rng(ctx["seed"]).permutation(len(X))[:limit])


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
        for held in inner_folds(X, self.ctx, 5):
            scores[held] = self.ridge(matrix[~held], Y[~held]).predict(matrix[held]).reshape(held.sum(), -1)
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
