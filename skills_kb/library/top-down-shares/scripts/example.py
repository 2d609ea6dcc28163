"""Many slow items that all sell best on Saturdays."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "trivial"
HORIZON = 7


def table(rng: np.random.Generator) -> pd.DataFrame:
    day, item = np.repeat(np.arange(35), 25), np.tile(np.arange(25), 35)
    sold = rng.poisson(rng.gamma(3, 0.5, 25)[item] * np.where(day % 7 == 5, 5, 1)) * 1.0
    time = pd.Timestamp("2021-01-04") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"time": time, "series": [f"item {i}" for i in item], "target": sold})
