"""Ridge regression for the trend, and LightGBM for what it leaves."""

from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
from skill_helpers.encoders import scaled_encoder
from skill_helpers.splits import holdout
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline


class LinearThenBoosting:
    def __init__(self, ctx: dict[str, Any], line: Any) -> None:
        self.ctx = ctx
        self.line = line

    def table(self, X: pd.DataFrame, trend: np.ndarray) -> pd.DataFrame:
        """The trees also see the line's prediction, so that they can bend it."""
        table = X[self.ctx["numeric"] + self.ctx["categorical"]]
        return table.set_axis([f"c{n}" for n in range(table.shape[1])], axis=1).assign(trend=trend)

    def fit(
        self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None
    ) -> "LinearThenBoosting":
        ctx, trend = self.ctx, self.line.fit(X, y, ridgecv__sample_weight=sample_weight).predict(X)
        rounds = max(60, int(700 * ctx["effort"]))
        params = {
            "learning_rate": float(np.clip(20 / rounds, 0.06, 0.2)),
            "num_leaves": 8 if len(y) < 1000 else 31,
            "min_data_in_leaf": int(np.clip(len(y) // 30, 2, 20)),
            "feature_fraction": 0.8 if X.shape[1] < 80 else 0.4,
            "seed": ctx["seed"],
            "num_threads": ctx["threads"],
            "deterministic": True,
            "force_col_wise": True,
            "verbose": -1,
        }
        data = lgb.Dataset(self.table(X, trend), y - trend, weight=sample_weight, params=params)
        if len(y) < 300:
            self.trees = lgb.train(params, data, 40)
            return self
        train, valid = (data.subset(np.flatnonzero(rows).tolist()) for rows in holdout(ctx, X, 0.1))
        stop = lgb.early_stopping(25, verbose=False)
        self.trees = lgb.train(params, train, rounds, valid_sets=[valid], callbacks=[stop])
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        trend = self.line.predict(X)
        return trend + self.trees.predict(self.table(X, trend), num_threads=self.ctx["threads"])


def build(ctx: dict[str, Any]) -> Any:
    if not ctx["numeric"] + ctx["categorical"]:
        return DummyRegressor()
    encode = scaled_encoder(ctx, min_frequency=3, max_categories=40)
    return LinearThenBoosting(ctx, make_pipeline(encode, RidgeCV(np.logspace(-4, 4, 9))))
