"""A meter that read zero for two months."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "linear"
HORIZON = 50


def table(rng: np.random.Generator) -> pd.DataFrame:
    working = ~np.isin(np.arange(300), np.arange(170, 230))
    return pd.DataFrame(
        {
            "time": pd.date_range("2021-01-04", periods=300, freq="D"),
            "target": working * rng.normal(80, 4, 300),
        }
    )
