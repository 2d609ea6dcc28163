"""An item that has nearly stopped selling."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "trivial"
HORIZON = 60


def table(rng: np.random.Generator) -> pd.DataFrame:
    sold = rng.random(400) < np.where(np.arange(400) < 220, 0.5, 0.04)
    return pd.DataFrame(
        {
            "time": pd.date_range("2021-01-04", periods=400, freq="D"),
            "target": sold * (1.0 + rng.poisson(6, 400)),
        }
    )
