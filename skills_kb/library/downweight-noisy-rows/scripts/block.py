"""Lower the weight of rows that an out-of-fold model finds implausible."""

from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
from skill_helpers.splits import inner_folds

SUSPECT_WEIGHT = 0.05


class DownweightNoise:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def out_of_fold(self, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        ctx, classes = self.ctx, self.ctx["n_classes"]
        codes = [pd.factorize(X[name], sort=True)[0] for name in ctx["categorical"]]
        table = np.column_stack([np.zeros(len(X)), X[ctx["numeric"]].to_numpy(float), *codes])
        params = {
            "objective": "multiclass" if classes else "l1",
            "num_class": classes or 1,
            "learning_rate": 0.15,
            "num_leaves": 12,
            "lambda_l2": 2.0,
            "min_data_in_leaf": 10,
            "num_threads": ctx["threads"],
            "deterministic": True,
            "force_col_wise": True,
            "verbose": -1,
        }
        found = np.zeros((len(y), classes) if classes else len(y))
        for kept, held in inner_folds(ctx, X.index, 3):
            model = lgb.train(params, lgb.Dataset(table[kept], y[kept]), 25 if classes else 50)
            found[held] = model.predict(table[held], num_threads=ctx["threads"])
        return found

    def fit_resample(
        self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        if len(y) < 30 or not np.ptp(y):
            return X, y, weight
        if self.ctx["n_classes"]:
            own = self.out_of_fold(X, y)[np.arange(len(y)), y]
            # Judged against its own class, so that a rare class is not suspect as a whole.
            by_class = pd.Series(own).groupby(y)
            suspect = (own < 0.25 * by_class.transform("median")) & (by_class.rank(pct=True) <= 0.1)
        else:
            scaled = (y - np.median(y)) / y.std()
            error = np.abs(scaled - self.out_of_fold(X, scaled))
            suspect = error > max(6 * np.median(error), np.quantile(error, 0.9))
        return X, y, np.where(suspect, SUSPECT_WEIGHT * weight, weight)


def build(ctx: dict[str, Any]) -> DownweightNoise:
    return DownweightNoise(ctx)
