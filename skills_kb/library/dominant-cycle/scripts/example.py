"""A cycle of 17.3 days."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "trees"
HORIZON = 50


def table(rng: np.random.Generator) -> pd.DataFrame:
    wave = 8 * np.sin(2 * np.pi * np.arange(300) / 17.3)
    return pd.DataFrame(
        {
            "time": pd.date_range("2021-01-04", periods=300, freq="D"),
            "target": 50 + wave + rng.normal(0, 1, 300),
        }
    )
