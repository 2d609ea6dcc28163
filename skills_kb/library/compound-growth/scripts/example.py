"""A price that compounds."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "linear"
HORIZON = 100


def table(rng: np.random.Generator) -> pd.DataFrame:
    returns = rng.normal(0.006, 0.01, 400)
    return pd.DataFrame(
        {
            "time": pd.date_range("2021-01-04", periods=400, freq="D"),
            "target": 10 * np.exp(np.cumsum(returns)),
        }
    )
