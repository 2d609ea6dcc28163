"""A walk that has strayed far from where it began."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "trivial"
HORIZON = 20


def table(rng: np.random.Generator) -> pd.DataFrame:
    walk = np.cumsum(rng.normal(0, 1, 300)) + 40 * (np.arange(300) > 200)
    return pd.DataFrame({"time": pd.date_range("2021-01-04", periods=300, freq="D"), "target": 100 + walk})
