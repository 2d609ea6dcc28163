"""A noisy level that moves twice."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "trivial"
HORIZON = 30


def table(rng: np.random.Generator) -> pd.DataFrame:
    level = np.select([np.arange(300) < 120, np.arange(300) < 200], [20, 26], 35)
    return pd.DataFrame(
        {"time": pd.date_range("2021-01-04", periods=300, freq="D"), "target": level + rng.normal(0, 2, 300)}
    )
