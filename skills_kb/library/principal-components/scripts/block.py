"""Add the leading principal components of the numeric columns."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.encoders import standardiser
from skill_helpers.screening import some_rows
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline


class PrincipalComponents:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.names = [name for name in self.ctx["numeric"] if X[name].nunique() > 2]
        self.model = None
        if size := min(len(self.names) // 2, len(X) // 5, 10):
            sample = X[self.names].iloc[some_rows(X, self.ctx, 20_000)]
            self.model = make_pipeline(standardiser(), PCA(size, random_state=self.ctx["seed"])).fit(sample)
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if self.model is None:
            return X
        return X.join(pd.DataFrame(self.model.transform(X[self.names])).add_prefix("principal__component_"))


def build(ctx: dict[str, Any]) -> PrincipalComponents:
    return PrincipalComponents(ctx)
