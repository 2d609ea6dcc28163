"""A few glitches late in the history."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "linear"
HORIZON = 60


def table(rng: np.random.Generator) -> pd.DataFrame:
    glitch = 900 * np.isin(np.arange(300), [150, 185, 210, 228])
    return pd.DataFrame(
        {
            "time": pd.date_range("2021-01-04", periods=300, freq="D"),
            "target": 40 + glitch + rng.normal(0, 2, 300),
        }
    )
