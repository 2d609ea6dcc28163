"""An oscillation that is kept going by noise."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "trivial"
HORIZON = 6


def table(rng: np.random.Generator) -> pd.DataFrame:
    level = np.zeros(400)
    for step in range(2, 400):
        level[step] = 1.75 * level[step - 1] - 0.99 * level[step - 2] + rng.normal()
    return pd.DataFrame({"time": pd.date_range("2021-01-04", periods=400, freq="D"), "target": 200 + level})
