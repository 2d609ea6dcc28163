"""Drop the columns that trees find no more useful than shuffled copies of them."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.boosting import as_numbers, quick_trees
from skill_helpers.screening import some_rows, target_columns


class SelectByImportance:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        ctx, self.dropped = self.ctx, []
        names = ctx["numeric"] + ctx["categorical"]
        if len(names) > 2 and len(X) >= 40:
            rows = some_rows(X, ctx, max(2000, 400_000 // len(names)))
            real, shadow = self.gains(as_numbers(X.iloc[rows], ctx)[:, :-1], target_columns(y, ctx)[rows])
            useful = real > 1.5 * np.maximum(shadow, np.median(shadow))
            useful[np.argsort(-real)[:2]] = True
            keys = [ctx["group"], *ctx["entities"]]
            self.dropped = [n for n, keep in zip(names, useful, strict=True) if not keep and n not in keys]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=self.dropped)

    def gains(self, Z: np.ndarray, Y: np.ndarray) -> np.ndarray:
        rng, total = np.random.default_rng(self.ctx["seed"]), np.zeros(2 * Z.shape[1])
        for turn in range(max(4, Y.shape[1])):
            rows = rng.permutation(len(Z))[: int(0.7 * len(Z))]
            both = np.hstack([Z[rows], Z[rng.permutation(rows)]])
            total += quick_trees(both, Y[rows, turn % Y.shape[1]], self.ctx).feature_importance("gain")
        return total.reshape(2, -1)


def build(ctx: dict[str, Any]) -> SelectByImportance:
    return SelectByImportance(ctx)
