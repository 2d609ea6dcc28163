"""Growth with a weekly pattern."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "trees"
HORIZON = 60


def table(rng: np.random.Generator) -> pd.DataFrame:
    day = np.arange(300)
    level = 0.004 * day + 0.2 * (day % 7 >= 5) + rng.normal(0, 0.03, 300)
    return pd.DataFrame(
        {"time": pd.date_range("2021-01-04", periods=300, freq="D"), "target": 50 * np.exp(level)}
    )
