"""LightGBM with the Tweedie loss."""

from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd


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


class Tweedie:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def table(self, X: pd.DataFrame) -> pd.DataFrame:
        """Columns go by position, because LightGBM refuses some characters in names."""
        table = X[self.ctx["numeric"] + self.ctx["categorical"]].copy()
        table.insert(0, None, 0.0)  # LightGBM needs at least one column.
        return table.set_axis([f"c{n}" for n in range(table.shape[1])], axis=1)

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "Tweedie":
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        self.scale = np.abs(y).mean() or 1.0
        loss: dict[str, Any] = {"objective": "l2"}
        if y.min() >= 0 and y.any():
            loss = {"objective": "tweedie", "tweedie_variance_power": self.ctx["params"].get("power", 1.4)}
        self.booster = boost(self.table(X), y / self.scale, weight, self.ctx, **loss)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.scale * self.booster.predict(self.table(X), num_threads=self.ctx["threads"])


def build(ctx: dict[str, Any]) -> Tweedie:
    return Tweedie(ctx)
