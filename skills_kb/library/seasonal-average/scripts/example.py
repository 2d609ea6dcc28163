"""A jagged weekly pattern."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "trees"
HORIZON = 28


def table(rng: np.random.Generator) -> pd.DataFrame:
    week = np.array([10, 12, 11, 30, 14, 45, 5])[np.arange(210) % 7]
    return pd.DataFrame(
        {"time": pd.date_range("2021-01-04", periods=210, freq="D"), "target": week + rng.normal(0, 1, 210)}
    )
