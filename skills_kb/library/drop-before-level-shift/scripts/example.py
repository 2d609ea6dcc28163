"""A reading that jumps when the sensor is replaced."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "linear"
HORIZON = 60


def table(rng: np.random.Generator) -> pd.DataFrame:
    jump = 20 * (np.arange(300) >= 130)
    return pd.DataFrame(
        {
            "time": pd.date_range("2021-01-04", periods=300, freq="D"),
            "target": 30 + jump + rng.normal(0, 2, 300),
        }
    )
