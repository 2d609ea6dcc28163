"""Add singular vectors of the co-occurrence counts of the largest categorical columns."""

from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from skill_helpers.screening import largest_categories
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer


class CooccurrenceEmbedding:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.vectors = {}
        for a, b in permutations(largest_categories(X, self.ctx, 3), 2):
            (rows, levels), (columns, others) = pd.factorize(X[a].fillna("")), pd.factorize(X[b].fillna(""))
            counts = sparse.csr_matrix((np.ones(len(X)), (rows, columns)))
            svd = TruncatedSVD(min(5, len(levels) - 1, len(others) - 1), random_state=self.ctx["seed"])
            vectors = svd.fit_transform(TfidfTransformer(sublinear_tf=True).fit_transform(counts))
            self.vectors[a, b] = pd.DataFrame(vectors, index=levels).add_prefix(f"{a}__by__{b}__")
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for (name, _), vectors in self.vectors.items():
            X = X.join(vectors.reindex(X[name].fillna("")).set_axis(X.index))
        return X


def build(ctx: dict[str, Any]) -> CooccurrenceEmbedding:
    return CooccurrenceEmbedding(ctx)
