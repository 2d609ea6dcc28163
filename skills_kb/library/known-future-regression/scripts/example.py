"""Rising sales that answer to promotions and weekends."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "linear"
HORIZON = 60


def table(rng: np.random.Generator) -> pd.DataFrame:
    day, promotion = np.arange(300), rng.random(300) < 0.2
    sales = 100 + 0.3 * day + 25 * promotion + 15 * (day % 7 >= 5) + rng.normal(0, 3, 300)
    time = pd.date_range("2021-01-04", periods=300)
    return pd.DataFrame({"time": time, "promotion": promotion * 1.0, "target": sales})
