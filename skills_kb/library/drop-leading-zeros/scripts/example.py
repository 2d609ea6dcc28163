"""A product launched in the middle of the table."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "linear"
HORIZON = 60


def table(rng: np.random.Generator) -> pd.DataFrame:
    on_sale = np.arange(300) >= 120
    return pd.DataFrame(
        {
            "time": pd.date_range("2021-01-04", periods=300, freq="D"),
            "target": on_sale * rng.poisson(30, 300) * 1.0,
        }
    )
