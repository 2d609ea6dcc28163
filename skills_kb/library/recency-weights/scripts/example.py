"""An advertising effect that keeps growing."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "linear"
HORIZON = 40


def table(rng: np.random.Generator) -> pd.DataFrame:
    spend = rng.normal(size=300)
    sales = np.linspace(50, 90, 300) + np.linspace(0, 10, 300) * spend + rng.normal(0, 1, 300)
    return pd.DataFrame({"time": pd.date_range("2021-01-04", periods=300), "spend": spend, "target": sales})
