"""Promotions lift large and small shops by half."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "linear"
HORIZON = 15


def table(rng: np.random.Generator) -> pd.DataFrame:
    day, shop, promotion = np.repeat(np.arange(80), 5), np.tile(np.arange(5), 80), rng.random(400) < 0.3
    sales = 5 * 3.0**shop * (1 + 0.5 * promotion) * rng.lognormal(0, 0.03, 400)
    time = pd.Timestamp("2021-01-04") + pd.to_timedelta(day, "D")
    return pd.DataFrame(
        {"time": time, "series": [f"shop {i}" for i in shop], "promotion": promotion * 1.0, "target": sales}
    )
