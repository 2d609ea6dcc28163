"""A flat series that starts to climb, with a weekly pattern."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "trees"
HORIZON = 14


def table(rng: np.random.Generator) -> pd.DataFrame:
    day = np.arange(240)
    mean = 40 + 0.5 * np.maximum(day - 150, 0) + 6 * (day % 7 == 4)
    return pd.DataFrame(
        {"time": pd.date_range("2021-01-04", periods=240, freq="D"), "target": mean + rng.normal(0, 1, 240)}
    )
