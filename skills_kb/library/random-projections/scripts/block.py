"""Add random signed sums of three standardised columns each."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.encoders import standardiser


class RandomProjections:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.names = self.ctx["numeric"] if len(self.ctx["numeric"]) > 2 else []
        if self.names:
            rng = np.random.default_rng(self.ctx["seed"])
            self.scaler = standardiser().fit(X[self.names])
            self.directions = np.zeros((len(self.names), 40))
            for direction in self.directions.T:
                direction[rng.choice(len(self.names), 3, replace=False)] = rng.choice([-1, 1], 3)
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if not self.names:
            return X
        projected = self.scaler.transform(X[self.names]) @ self.directions
        return X.join(pd.DataFrame(projected).add_prefix("random__projection_"))


def build(ctx: dict[str, Any]) -> RandomProjections:
    return RandomProjections(ctx)
