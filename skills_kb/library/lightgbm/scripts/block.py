"""LightGBM, with the number of trees chosen by early stopping."""

from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
from skill_helpers.splits import holdout


class Boosting:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx, rows, self.classes = ctx, ctx["rows"], ctx["n_classes"]
        self.columns = ctx["numeric"] + ctx["categorical"]
        self.rounds = max(60, int(1000 * ctx["effort"]))
        # With many classes each tree has few rows of its own class, and long steps overshoot.
        many = self.classes > 8
        hurried = rows < 5000 and ctx["effort"] < 0.5
        self.params = {
            "objective": {0: "l1" if ctx["metric"] == "mae" else "l2", 2: "binary"}.get(self.classes),
            # Fewer rounds need longer steps.
            "learning_rate": float(np.clip(25 / self.rounds, 0.07, 0.1 if many else 0.2)),
            "num_leaves": 12 if rows < 1000 else 31 if rows < 10_000 or many else 63,
            "min_data_in_leaf": int(np.clip(rows // 40, 1, 20)),
            "min_data_in_bin": 1 if rows < 1000 else 3,
            "min_data_per_group": int(np.clip(rows // 100, 5, 100)),
            "feature_fraction": 1.0 if len(self.columns) < 6 else 0.8 if len(self.columns) < 80 else 0.4,
            "lambda_l2": 0.02 if many and rows >= 2000 else 0.5,
            # In a very wide table, or a short one, most of the time goes into scanning histograms.
            "max_bin": 63 if len(self.columns) > 250 or hurried else 255,
            **({"objective": "multiclass", "num_class": self.classes} if self.classes > 2 else {}),
        }
        self.params |= {"seed": ctx["seed"], "num_threads": ctx["threads"], "verbose": -1}
        self.params |= {"deterministic": True, "force_col_wise": True, **ctx["params"]}
        self.length = self.params.pop("length", 1)  # More steps, and shorter ones.
        self.params["learning_rate"] /= self.length**0.75
        self.rounds = int(self.rounds * self.length)
        if ctx.get("monotone"):
            self.params["monotone_constraints"] = [ctx["monotone"].get(name, 0) for name in self.columns]
            if self.params["objective"] == "l1":  # It sets the leaves again, heedless of the constraints.
                self.params |= {"objective": "huber", "alpha": 0.3}

    def table(self, X: pd.DataFrame) -> pd.DataFrame:
        """Columns go by position, because LightGBM refuses some characters in names."""
        table = X[self.columns] if self.columns else pd.DataFrame({"constant": np.zeros(len(X))})
        return table.set_axis([f"c{n}" for n in range(table.shape[1])], axis=1)

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "Boosting":
        # LightGBM keeps labels in single precision, which a large offset would swamp.
        self.centre, self.scale = (0, 1) if self.classes else (y.mean(), y.std() or 1.0)
        labels = (y - self.centre) / self.scale
        data = lgb.Dataset(self.table(X), labels, weight=sample_weight, params=self.params)
        if len(y) < 60:
            self.booster = lgb.train(self.params, data, 60)
            return self
        small = len(y) < 5000
        split = holdout(self.ctx, X, len(y) // 5 if small else min(len(y) // 12, 20_000), y)
        train, valid = (data.subset(np.flatnonzero(rows).tolist()) for rows in split)
        least = (1e-4 if self.classes else 1e-6) / self.length
        stop = lgb.early_stopping(int(25 * self.length), verbose=False, min_delta=least)
        self.booster = lgb.train(self.params, train, self.rounds, valid_sets=[valid], callbacks=[stop])
        if small or self.ctx["clock"]:  # Too few rows to spare, or the latest were held out.
            self.booster = lgb.train(self.params, data, max(10, int(1.15 * self.booster.best_iteration)))
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.booster.predict(self.table(X), num_threads=self.ctx["threads"]) * self.scale + self.centre

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        proba = self.predict(X)
        return np.column_stack([1 - proba, proba]) if proba.ndim == 1 else proba


def build(ctx: dict[str, Any]) -> Boosting:
    return Boosting(ctx)
