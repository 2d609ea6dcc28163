"""Add what is left of each strong column after a ridge fit on the other numeric columns."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.encoders import standardiser
from skill_helpers.screening import strongest, target_columns


class FeatureResiduals:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.names, self.weights = list(strongest(X, target_columns(y, self.ctx), self.ctx, 30).index), {}
        if len(self.names) > 1:
            self.scaler = standardiser().fit(X[self.names])
            Z = self.scaler.transform(X[self.names])
            # A row of the inverse covariance is the regression of that column on all the others.
            inverse = np.linalg.inv(Z.T @ Z / len(Z) + 1e-3 * np.eye(Z.shape[1]))
            predictable = [k for k in range(len(inverse)) if inverse[k, k] > 1.5][:8]
            self.weights = {self.names[k]: inverse[k] / inverse[k, k] for k in predictable}
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if not self.weights:
            return X
        Z = self.scaler.transform(X[self.names])
        return X.assign(**{f"{name}__unexplained": Z @ weights for name, weights in self.weights.items()})


def build(ctx: dict[str, Any]) -> FeatureResiduals:
    return FeatureResiduals(ctx)
