"""One score for the ordered classes, then class probabilities from that score."""

from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge


def boost(
    table: pd.DataFrame, y: np.ndarray, weight: np.ndarray, ctx: dict[str, Any], **loss: Any
) -> lgb.Booster:
    """A held-out fifth of the rows sets the number of trees; then all rows are fitted."""
    params = {
        "learning_rate": 0.08,
        "num_leaves": 10 if len(y) < 2000 else 31,
        "min_data_in_leaf": int(np.clip(len(y) // 40, 2, 20)),
        "min_data_per_group": int(np.clip(len(y) // 100, 5, 100)),
        "feature_fraction": 1.0 if table.shape[1] < 8 else 0.8,
        "lambda_l2": 1.0,
        "seed": ctx["seed"],
        "num_threads": ctx["threads"],
        "deterministic": True,
        "force_col_wise": True,
        "verbose": -1,
        **loss,
    }
    rounds, held = 50, np.random.default_rng(ctx["seed"]).permutation(len(y)) % 5 == 0
    if len(y) >= 60 and np.ptp(y[~held]) and np.ptp(y[held]):
        train, valid = (lgb.Dataset(table[rows], y[rows], weight=weight[rows]) for rows in (~held, held))
        stop = lgb.early_stopping(25, verbose=False, min_delta=1e-5)
        most = max(60, int(800 * ctx["effort"]))
        rounds = lgb.train(params, train, most, valid_sets=[valid], callbacks=[stop]).best_iteration
    return lgb.train(params, lgb.Dataset(table, y, weight=weight), max(10, int(1.1 * rounds)))


class Ordinal:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def table(self, X: pd.DataFrame) -> pd.DataFrame:
        """Columns go by position, because LightGBM refuses some characters in names."""
        table = X[self.ctx["numeric"] + self.ctx["categorical"]].copy()
        table.insert(0, None, 0.0)  # LightGBM needs at least one column.
        return table.set_axis([f"c{n}" for n in range(table.shape[1])], axis=1)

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
        table = self.table(X)
        numbers = table.select_dtypes("number")
        self.mean, self.spread = numbers.mean(), numbers.std().replace(0, 1)
        design = self.design(table)
        level = self.positions(design, y)[y].astype(float)
        level = (level - level.mean()) / level.std()
        fold = np.random.default_rng(self.ctx["seed"]).permutation(len(y)) % 4
        self.fits, scores = [], np.zeros((len(y), 2))
        for held in (fold == k for k in range(min(4, len(y)))):
            trees = boost(table[~held], level[~held], weight[~held], self.ctx, objective="l2")
            self.fits.append((trees, Ridge(3).fit(design[~held], level[~held], weight[~held])))
            scores[held] = self.scores(self.fits[-1], table[held], design[held])
        self.blend = Ridge(positive=True).fit(scores, level)
        self.classes = LogisticRegression(C=100, max_iter=300)
        self.classes.fit(self.blend.predict(scores)[:, None], y, weight)
        return self

    def scores(self, fit: tuple[Any, Any], table: pd.DataFrame, design: np.ndarray) -> np.ndarray:
        return np.c_[fit[0].predict(table, num_threads=self.ctx["threads"]), fit[1].predict(design)]

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        table = self.table(X)
        design = self.design(table)
        scores = np.mean([self.scores(fit, table, design) for fit in self.fits], axis=0)
        return self.classes.predict_proba(self.blend.predict(scores)[:, None])


def build(ctx: dict[str, Any]) -> Ordinal:
    return Ordinal(ctx)
