"""Spending that peaks when wages arrive."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "linear"
HORIZON = 60


def table(rng: np.random.Generator) -> pd.DataFrame:
    time = pd.date_range("2021-01-04", periods=300)
    return pd.DataFrame({"time": time, "target": 50 + 30 * (time.day <= 3) + rng.normal(0, 3, 300)})
