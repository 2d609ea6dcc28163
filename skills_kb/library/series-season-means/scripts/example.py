"""Buildings that each have their own week."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "linear"
HORIZON = 14


def table(rng: np.random.Generator) -> pd.DataFrame:
    day, building = np.repeat(np.arange(98), 6), np.tile(np.arange(6), 98)
    load = rng.uniform(10, 60, (6, 7))[building, day % 7] + rng.normal(0, 2, 588)
    time = pd.Timestamp("2021-01-04") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"time": time, "series": [f"site {i}" for i in building], "target": load})
