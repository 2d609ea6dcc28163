"""One score for the ordered classes, then class probabilities from that score."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.boosting import boost, booster_table
from skill_helpers.splits import inner_folds
from sklearn.linear_model import LogisticRegression, Ridge


class Ordinal:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def design(self, table: pd.DataFrame) -> np.ndarray:
        """Standardised numbers, and one-hot columns for the categories that have few levels."""
        numbers = ((table[self.mean.index] - self.mean) / self.spread).fillna(0).clip(-5, 5)
        few = [name for name in table.select_dtypes("category") if len(table[name].cat.categories) <= 30]
        return np.hstack([numbers, *(pd.get_dummies(table[name]) for name in few)]).astype(float)

    def positions(self, design: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Each class's rank along the direction that the columns predict best."""
        labels = np.eye(y.max() + 1)[y]
        sizes = labels.sum(axis=0)
        fitted = Ridge(10).fit(design, labels).predict(design) - sizes / len(y)
        direction = np.linalg.svd(fitted / np.sqrt(sizes), full_matrices=False)[2][0] / np.sqrt(sizes)
        ranks = np.argsort(np.argsort(direction))
        # Labels that already sort nearly this way are more reliable than the estimate for a small class.
        return np.arange(len(sizes)) if abs(np.corrcoef(ranks[y], y)[0, 1]) > 0.9 else ranks

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "Ordinal":
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        table = booster_table(X, self.ctx)
        numbers = table.select_dtypes("number")
        self.mean, self.spread = numbers.mean(), numbers.std().replace(0, 1)
        design = self.design(table)
        level = self.positions(design, y)[y].astype(float)
        level = (level - level.mean()) / level.std()
        self.fits, scores = [], np.zeros((len(y), 2))
        for kept, held in inner_folds(self.ctx, X.index, 4):
            trees = boost(table[kept], level[kept], weight[kept], self.ctx, objective="l2")
            self.fits.append((trees, Ridge(3).fit(design[kept], level[kept], weight[kept])))
            scores[held] = self.scores(self.fits[-1], table[held], design[held])
        self.blend = Ridge(positive=True).fit(scores, level)
        self.classes = LogisticRegression(C=100, max_iter=300)
        self.classes.fit(self.blend.predict(scores)[:, None], y, weight)
        return self

    def scores(self, fit: tuple[Any, Any], table: pd.DataFrame, design: np.ndarray) -> np.ndarray:
        return np.c_[fit[0].predict(table, num_threads=self.ctx["threads"]), fit[1].predict(design)]

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        table = booster_table(X, self.ctx)
        design = self.design(table)
        scores = np.mean([self.scores(fit, table, design) for fit in self.fits], axis=0)
        return self.classes.predict_proba(self.blend.predict(scores)[:, None])


def build(ctx: dict[str, Any]) -> Ordinal:
    return Ordinal(ctx)
