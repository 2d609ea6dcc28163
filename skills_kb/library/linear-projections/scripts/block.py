"""Add out-of-fold ridge projections of the numeric columns onto the target."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.encoders import standardiser
from skill_helpers.screening import some_rows, target_columns
from skill_helpers.splits import inner_folds
from sklearn.linear_model import Ridge, RidgeCV


class LinearProjections:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.names = self.ctx["numeric"][:500]
        if len(self.names) < 2:
            return X
        self.scaler = standardiser().fit(X[self.names])
        Z, Y, rows = self.scaled(X), target_columns(y, self.ctx), some_rows(X, self.ctx, 5000)
        penalty = RidgeCV(np.logspace(-1, 4, 6)).fit(Z[rows], Y[rows]).alpha_
        scores = np.zeros(Y.shape)
        for kept, held in inner_folds(self.ctx, X, 5):
            scores[held] = Ridge(penalty).fit(Z[kept], Y[kept]).predict(Z[held]).reshape(held.sum(), -1)
        self.model = Ridge(penalty).fit(Z, Y)
        return X.join(pd.DataFrame(scores).add_prefix("linear__projection_"))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if len(self.names) < 2:
            return X
        return X.join(pd.DataFrame(self.model.predict(self.scaled(X))).add_prefix("linear__projection_"))

    def scaled(self, X: pd.DataFrame) -> np.ndarray:
        return np.clip(self.scaler.transform(X[self.names]), -6, 6)


def build(ctx: dict[str, Any]) -> LinearProjections:
    return LinearProjections(ctx)
