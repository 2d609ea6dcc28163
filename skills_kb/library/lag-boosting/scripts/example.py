"""Shops of different sizes with one weekly pattern."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "trees"
HORIZON = 14


def table(rng: np.random.Generator) -> pd.DataFrame:
    day, shop = np.repeat(np.arange(120), 6), np.tile(np.arange(6), 120)
    sales = 20 * (1 + shop) * np.where(day % 7 >= 5, 1.6, 1.0) * rng.lognormal(0, 0.05, 720)
    time = pd.Timestamp("2021-01-04") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"time": time, "series": [f"shop {i}" for i in shop], "target": sales})
