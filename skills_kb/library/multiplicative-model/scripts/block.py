"""Ridge regression between logarithms, and LightGBM for the ratio that it leaves."""

from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import cg
from skill_helpers.splits import inner_folds
from sklearn.preprocessing import OneHotEncoder


def moments(design: Any, y: np.ndarray, weight: np.ndarray) -> tuple[Any, np.ndarray]:
    """All that least squares needs of these rows. They add up, so leaving some rows out costs no new pass."""
    weighted = sparse.diags(weight) @ design
    return design.T @ weighted, weighted.T @ y


def ridge(products: Any, sums: np.ndarray, alpha: float) -> np.ndarray:
    if not sparse.issparse(products):
        return np.linalg.solve(products + alpha * np.eye(len(sums)), sums)
    system = (products + alpha * sparse.identity(len(sums))).tocsr()
    return cg(system, sums, rtol=1e-6, maxiter=200, M=sparse.diags(1 / system.diagonal()))[0]


class Multiplicative:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx
        self.wide = len(ctx["numeric"]) > 40

    def numbers(self, X: pd.DataFrame) -> np.ndarray:
        """Each column as it is, the logarithm of those that are never negative, and blanks."""
        plain = X[self.ctx["numeric"]].to_numpy(float)
        logs = np.log(np.maximum(plain[:, self.positive], self.floors))
        return np.column_stack([np.clip(plain, *self.ends), logs, np.isnan(plain)])

    def design(self, X: pd.DataFrame) -> Any:
        """Dense, which is solved exactly, unless there are few numbers and many category levels."""
        numbers = np.nan_to_num((self.numbers(X) - self.centre) / self.scale)[:, self.varying]
        numbers = np.column_stack([numbers, np.full(len(X), 10.0)])  # A large constant is hardly penalised.
        if not self.ctx["categorical"]:
            return numbers
        levels = self.levels.transform(X[self.ctx["categorical"]])
        if self.wide or levels.shape[1] < 100:
            return np.hstack([numbers, levels.toarray()])
        return sparse.hstack([sparse.csr_matrix(numbers), levels], format="csr")

    def table(self, X: pd.DataFrame, trend: np.ndarray) -> pd.DataFrame:
        table = X[self.ctx["numeric"] + self.few_levels]
        return table.set_axis([f"c{n}" for n in range(table.shape[1])], axis=1).assign(trend=trend)

    def learn_columns(self, X: pd.DataFrame) -> None:
        numbers, names = X[self.ctx["numeric"]], self.ctx["categorical"]
        self.positive = ((numbers.min() >= 0) & (numbers.nunique() > 2)).to_numpy(bool)
        self.floors = numbers.where(numbers > 0).min().to_numpy(float)[self.positive] / 2
        self.ends = numbers.min().fillna(0).to_numpy(float), numbers.max().fillna(0).to_numpy(float)
        columns = pd.DataFrame(self.numbers(X))
        self.centre = columns.mean().fillna(0).to_numpy()
        self.scale = columns.std().where(lambda spread: spread > 1e-9, 1.0).to_numpy()
        self.varying = columns.std().to_numpy(float) > 1e-9
        self.few_levels = [name for name in names if X[name].nunique() <= 60]
        if names:
            most = max(3, 200 // len(names)) if self.wide else None
            self.levels = OneHotEncoder(handle_unknown="ignore", max_categories=most).fit(X[names])

    def fit(
        self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None
    ) -> "Multiplicative":
        # Zeros and negative values have no logarithm, so such a target is moved above zero first.
        self.offset = 0.0 if y.min() > 0 else 0.1 * (y.std() or 1.0) - y.min()
        logs, weight = np.log(y + self.offset), np.ones(len(y)) if sample_weight is None else sample_weight
        self.limits = logs.min() - 1, logs.max() + 0.7
        self.learn_columns(X)
        design, trend = self.design(X), np.full(len(y), logs.mean())
        folds = inner_folds(self.ctx, X.index, 4)

        self.level = logs.mean()
        left = logs - self.level
        products, sums = moments(design, left, weight)
        # Taking away the rows that a fold does not fit is cheaper than summing those that it does.
        unfitted = [moments(design[~kept], left[~kept], weight[~kept]) for kept, _ in folds]

        def unseen(k: int, alpha: float) -> np.ndarray:
            return design[folds[k][1]] @ ridge(products - unfitted[k][0], sums - unfitted[k][1], alpha)

        alpha = 1.0
        if len(y) >= 20:
            alpha = min((0.02, 0.4, 5, 60), key=lambda alpha: np.var(unseen(0, alpha) - left[folds[0][1]]))
            # The trees must learn what the line misses on rows that it has not seen.
            for k, (_, held) in enumerate(folds):
                trend[held] += unseen(k, alpha)
        self.slopes = ridge(products, sums, alpha)
        self.trees = self.boost(self.table(X, trend), logs - trend, weight, folds)
        # The mean of a product is above the product of the means.
        fitted = np.exp(np.clip(trend + self.trees.predict(self.table(X, trend)), *self.limits))
        self.factor = float(np.clip(weight @ (y + self.offset) / (weight @ fitted), 0.8, 1.5))
        return self

    def boost(
        self, table: pd.DataFrame, left: np.ndarray, weight: np.ndarray, folds: list[Any]
    ) -> lgb.Booster:
        rounds = max(40, int(400 * self.ctx["effort"]))
        params = {
            "learning_rate": float(np.clip(20 / rounds, 0.08, 0.2)),
            "num_leaves": 8 if len(left) < 1000 else 31,
            "min_data_in_leaf": int(np.clip(len(left) // 30, 2, 20)),
            "feature_fraction": 0.8 if table.shape[1] < 80 else 0.4,
            "seed": self.ctx["seed"],
            "num_threads": self.ctx["threads"],
            "deterministic": True,
            "force_col_wise": True,
            "verbose": -1,
        }
        data = lgb.Dataset(table, left, weight=weight, params=params)
        if len(left) < 40:
            return lgb.train(params, data, 5)
        train, valid = (data.subset(np.flatnonzero(rows).tolist()) for rows in folds[0])
        stop = lgb.early_stopping(20, verbose=False)
        trial = lgb.train(params, train, rounds, valid_sets=[valid], callbacks=[stop])
        return lgb.train(params, data, trial.best_iteration)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        trend = self.level + self.design(X) @ self.slopes
        logs = trend + self.trees.predict(self.table(X, trend), num_threads=self.ctx["threads"])
        return self.factor * np.exp(np.clip(logs, *self.limits)) - self.offset


def build(ctx: dict[str, Any]) -> Multiplicative:
    return Multiplicative(ctx)
