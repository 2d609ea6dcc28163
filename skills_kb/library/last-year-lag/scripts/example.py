"""A year of busy and quiet fortnights that repeats."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "linear"
HORIZON = 120


def table(rng: np.random.Generator) -> pd.DataFrame:
    shape = rng.uniform(20, 80, 26)[np.arange(900) % 364 // 14]
    return pd.DataFrame(
        {"time": pd.date_range("2021-01-04", periods=900, freq="D"), "target": shape + rng.normal(0, 2, 900)}
    )
