"""Add the few arithmetic combinations of two columns that improve on a quick fit."""

from itertools import combinations
from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor

OPERATIONS = {"times": np.multiply, "over": np.divide, "minus": np.subtract, "plus": np.add}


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


def strongest(X: pd.DataFrame, Y: np.ndarray, ctx: dict[str, Any], limit: int) -> pd.Series:
    """The importance, in a small forest, of the numeric columns that matter most."""
    rows = some_rows(X, ctx, 3000)
    ranks = X[ctx["numeric"]].iloc[rows].rank(pct=True).fillna(0.5)
    if ranks.empty:
        return pd.Series(dtype=float)
    forest = ExtraTreesRegressor(24, min_samples_leaf=3, max_features=0.5, random_state=ctx["seed"])
    importance = pd.Series(forest.fit(ranks, Y[rows].squeeze()).feature_importances_, ranks.columns)
    return importance[importance > 0].nlargest(limit)


def as_numbers(X: pd.DataFrame, ctx: dict[str, Any]) -> np.ndarray:
    """Numbers and category codes, for a quick fit on these rows alone."""
    codes = [pd.factorize(X[name])[0] for name in ctx["categorical"]]
    return np.column_stack([X[ctx["numeric"]].to_numpy(dtype=float), *codes, np.zeros(len(X))])


def quick_trees(Z: np.ndarray, y: np.ndarray, ctx: dict[str, Any]) -> lgb.Booster:
    params = {"learning_rate": 0.15, "num_leaves": 12, "min_data_in_leaf": 10, "max_bin": 63, "verbose": -1}
    fixed = {
        "seed": ctx["seed"],
        "num_threads": ctx["threads"],
        "deterministic": True,
        "force_col_wise": True,
    }
    return lgb.train(params | fixed, lgb.Dataset(Z, y), 50)


def combine(X: pd.DataFrame, a: str, operation: str, b: str) -> np.ndarray:
    with np.errstate(all="ignore"):
        values = OPERATIONS[operation](X[a].to_numpy(), X[b].to_numpy())
    return np.where(np.abs(values) < 1e30, values, np.nan)


def shapes(values: np.ndarray) -> np.ndarray:
    """A line and three steps: the ways in which a model might use a candidate."""
    known = ~np.isnan(values)
    low, *steps, high = np.quantile(values[known] if known.any() else [0], [0.002, 0.25, 0.5, 0.75, 0.998])
    values = np.where(known, np.clip(values, low, high), steps[1])
    return np.column_stack([(values - steps[1]) / (high - low or 1), *(values > step for step in steps)])


def error(design: list[np.ndarray], Y: np.ndarray) -> float:
    Z = np.hstack(design)
    weights = np.linalg.solve(Z.T @ Z + 1e-6 * np.eye(Z.shape[1]), Z.T @ Y)
    return float(((Y - Z @ weights) ** 2).sum())


class PairwiseArithmetic:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.ranges = {}
        if len(self.ctx["numeric"]) > 1 and len(X) >= 40:
            rows = some_rows(X, self.ctx, 4000)
            for recipe in self.choose(X.iloc[rows], target_columns(y, self.ctx)[rows, :3]):
                values = pd.Series(combine(X, *recipe))
                self.ranges[recipe] = values.quantile(
                    [0.002, 0.998] if recipe[1] == "over" else [0, 1]
                ).tolist()
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(**{"__".join(r): np.clip(combine(X, *r), *ends) for r, ends in self.ranges.items()})

    def choose(self, X: pd.DataFrame, Y: np.ndarray) -> list[tuple[str, str, str]]:
        Y = (Y - Y.mean(axis=0)) / (Y.std() or 1)
        Z, quick = as_numbers(X, self.ctx), np.zeros(Y.shape)
        for held in inner_folds(X, self.ctx, 3):
            for k in range(Y.shape[1]):
                quick[held, k] = quick_trees(Z[~held], Y[~held, k], self.ctx).predict(Z[held])
        pairs = list(combinations(strongest(X, Y, self.ctx, 10).index, 2))
        recipes = [(a, how, b) for a, b in pairs for how in OPERATIONS] + [(b, "over", a) for a, b in pairs]
        design, chosen = [np.ones((len(X), 1)), quick], []
        for recipe in sorted(recipes, key=lambda r: error([*design, shapes(combine(X, *r))], Y))[:30]:
            wider = [*design, shapes(combine(X, *recipe))]
            # By chance alone, four more terms remove about 4 / rows of the error.
            if len(chosen) < 8 and error(wider, Y) < error(design, Y) * (1 - max(20 / len(X), 0.01)):
                design, chosen = wider, [*chosen, recipe]
        return chosen


def build(ctx: dict[str, Any]) -> PairwiseArithmetic:
    return PairwiseArithmetic(ctx)
