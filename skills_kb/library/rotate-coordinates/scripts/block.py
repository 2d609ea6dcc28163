"""Add each position along several slanted axes."""

from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.columns import coordinate_pairs


class RotateCoordinates:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.shrink = {pair: np.cos(np.radians(X[pair[0]].median())) for pair in coordinate_pairs(self.ctx)}
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for (latitude, longitude), shrink in self.shrink.items():
            for degrees in (22, 45, 68, 112, 135, 158):
                angle = np.radians(degrees)
                X[f"{latitude}__axis_{degrees}"] = X[longitude] * shrink * np.cos(angle) + X[
                    latitude
                ] * np.sin(angle)
        return X


def build(ctx: dict[str, Any]) -> RotateCoordinates:
    return RotateCoordinates(ctx)
