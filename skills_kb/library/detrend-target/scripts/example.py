"""Steady growth."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "trees"
HORIZON = 80


def table(rng: np.random.Generator) -> pd.DataFrame:
    growth = 0.4 * np.arange(300)
    return pd.DataFrame(
        {
            "time": pd.date_range("2021-01-04", periods=300, freq="D"),
            "target": 20 + growth + rng.normal(0, 3, 300),
        }
    )
