"""Sales of four drinks, which were repriced halfway."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "linear"
HORIZON = 15
SERIES = {"events": True}


def table(rng: np.random.Generator) -> pd.DataFrame:
    day, drink = np.repeat(np.arange(100), 5), rng.integers(0, 4, 500)
    price = np.array([[2, 3, 4, 5], [5, 2, 6, 3]])[(day >= 50) * 1, drink] + rng.normal(0, 0.1, 500)
    time = pd.Timestamp("2021-01-04") + pd.to_timedelta(day, "D")
    return pd.DataFrame(
        {"time": time, "drink": np.array(["tea", "coffee", "juice", "cocoa"])[drink], "target": price}
    )
