"""Temperatures through three years."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "linear"
HORIZON = 200


def table(rng: np.random.Generator) -> pd.DataFrame:
    summer = 9 * np.cos(2 * np.pi * np.arange(1000) / 365.25)
    return pd.DataFrame(
        {
            "time": pd.date_range("2021-01-04", periods=1000, freq="D"),
            "target": 12 - summer + rng.normal(0, 2, 1000),
        }
    )
