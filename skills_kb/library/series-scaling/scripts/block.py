from typing import Any

import numpy as np
import pandas as pd


class SeriesScaling:
    def __init__(self, entities: list[str]) -> None:
        self.entities = entities

    def series(self, X: pd.DataFrame) -> np.ndarray:
        return pd.util.hash_pandas_object(X[self.entities].assign(_=0), index=False).to_numpy()

    def scale(self, X: pd.DataFrame) -> np.ndarray:
        return self.sizes.reindex(self.series(X)).fillna(self.sizes.median()).to_numpy()

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        self.sizes = pd.Series(np.abs(y)).groupby(self.series(X)).mean().replace(0, 1.0)
        return y / self.scale(X)

    def inverse_transform(self, X: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        return predictions * self.scale(X)


def build(ctx: dict[str, Any]) -> SeriesScaling:
    return SeriesScaling(ctx["entities"])
