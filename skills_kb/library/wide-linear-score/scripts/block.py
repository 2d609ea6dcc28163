"""Add the out-of-fold score of a sparse ridge model on every level, pair of levels, bin and word."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from skill_helpers.levels import crossed, key_columns, level_codes
from skill_helpers.screening import target_columns
from skill_helpers.splits import inner_folds
from sklearn.feature_extraction.text import TfidfVectorizer

PENALTIES = (0.3, 1.5, 6.0, 25.0, 100.0)
PAIRED_KEYS = 8
PAIR_WEIGHT = 0.4
PART_ROWS = 20_000


def ridges(A: Any, Y: np.ndarray, rows: np.ndarray, penalty: Any, steps: int) -> np.ndarray:
    """Many ridge fits at once by conjugate gradients: one for each column of `Y`, on the `rows` marked."""
    diagonal = sparse.csr_array((A.data**2, A.indices, A.indptr), A.shape).T @ rows + penalty
    left = A.T @ (Y * rows)
    weights, direction, before = np.zeros_like(left), 0.0, 1.0
    for _ in range(steps):
        size = (left * (scaled := left / diagonal)).sum(axis=0) + 1e-30
        direction, before = scaled + size / before * direction, size
        change = A.T @ (A @ direction * rows) + penalty * direction
        step = size / ((direction * change).sum(axis=0) + 1e-20)
        weights += step * direction
        left -= step * change
    return weights


class WideLinearScore:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.learn_columns(X)
        A, Y, folds = self.design(X), target_columns(y, self.ctx), inner_folds(self.ctx, X, 5)
        Y = ((Y - Y.mean(axis=0)) / (Y.std() or 1)).astype("float32")
        penalties = np.array(PENALTIES, dtype="float32")
        penalty = penalties[2]
        for kept, held in folds[:1]:
            trial = A[held] @ ridges(A, Y[:, [0] * 5], kept[:, None].astype("float32"), penalties, 20)
            penalty = penalties[((trial - Y[held, :1]) ** 2).sum(axis=0).argmin()]
        masks = np.column_stack([*(kept for kept, _ in folds), np.ones(len(X))]).astype("float32")
        weights = ridges(A, np.tile(Y, masks.shape[1]), masks.repeat(Y.shape[1], axis=1), penalty, 25)
        *inner, self.weights = np.split(weights, masks.shape[1], axis=1)
        scores = np.zeros(Y.shape)
        for (_, held), each in zip(folds, inner, strict=True):
            scores[held] = A[held] @ each
        return X.join(pd.DataFrame(scores).add_prefix("wide__score_"))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.join(pd.DataFrame(self.design(X) @ self.weights).add_prefix("wide__score_"))

    def learn_columns(self, X: pd.DataFrame) -> None:
        ctx, keys = self.ctx, key_columns(X, self.ctx)
        coded = ctx["challenges"].get("coded-categories", [])
        keys = [name for name in keys if name in coded or name not in ctx["numeric"]][:60]
        self.levels = {name: pd.Index(X[name].unique(), X[name].dtype) for name in keys}
        codes, largest = level_codes(X, self.levels), sorted(keys, key=lambda n: -len(self.levels[n]))
        crosses = [*combinations(keys, 1), *combinations(largest[:PAIRED_KEYS], 2)]
        self.cells = {cross: pd.Index(pd.unique(crossed(codes, cross))) for cross in crosses}
        numbers = [name for name in ctx["numeric"] if name not in keys and X[name].nunique() > 1][:30]
        self.knots = {name: np.unique(X[name].quantile(np.linspace(0, 1, 9))) for name in numbers}
        self.words = {}
        for name in [*ctx["text"], *(n for n in ctx["categorical"] if X[n].nunique() > 30)][:6]:
            words = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), min_df=2, binary=True)
            try:
                self.words[name] = words.fit(X[name].dropna().unique()[:30_000])
            except ValueError:  # No word is in two different strings.
                continue

    def design(self, X: pd.DataFrame) -> Any:
        """In parts, since making one takes five times its memory."""
        parts = [self.part(X[start : start + PART_ROWS]) for start in range(0, len(X), PART_ROWS)]
        return sparse.vstack(parts, format="csr")

    def part(self, X: pd.DataFrame) -> Any:
        codes, width = level_codes(X, self.levels), 1
        columns, values = [np.zeros(len(X), dtype=int)], [np.full(len(X), 3.0)]
        for cross, known in self.cells.items():
            cells = known.get_indexer(crossed(codes, cross))
            columns.append(width + cells.clip(0))
            values.append((cells >= 0) * (PAIR_WEIGHT if len(cross) > 1 else 1.0))
            width += len(known)
        for name, knots in self.knots.items():  # A broken line through each number.
            place = np.interp(X[name].to_numpy(), knots, np.arange(len(knots)))
            place[np.isnan(place)] = len(knots)
            columns += [width + place.astype(int), width + place.astype(int) + 1]
            values += [2 - 2 * (place % 1), 2 * (place % 1)]
            width += len(knots) + 2
        places = np.ravel(columns, "F").astype("int32"), np.arange(len(X) + 1, dtype="int32") * len(columns)
        parts = [sparse.csr_array((np.ravel(values, "F"), *places), (len(X), width))]
        for name, words in self.words.items():
            rows, distinct = pd.factorize(X[name].fillna(""))
            parts.append(1.5 * words.transform(distinct)[rows])
        return sparse.hstack(parts, format="csr", dtype="float32")


def build(ctx: dict[str, Any]) -> WideLinearScore:
    return WideLinearScore(ctx)
