"""Add the few arithmetic combinations of two columns that improve on a quick fit."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.boosting import as_numbers, quick_trees
from skill_helpers.screening import some_rows, strongest, target_columns
from skill_helpers.splits import inner_folds

OPERATIONS = {"times": np.multiply, "over": np.divide, "minus": np.subtract, "plus": np.add}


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
        for kept, held in inner_folds(self.ctx, X, 3):
            for k in range(Y.shape[1]):
                quick[held, k] = quick_trees(Z[kept], Y[kept, k], self.ctx).predict(Z[held])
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
