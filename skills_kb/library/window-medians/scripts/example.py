"""Steady traffic with huge bursts."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "mae"
MODEL = "trivial"
HORIZON = 40


def table(rng: np.random.Generator) -> pd.DataFrame:
    bursts = (rng.random(300) < 0.06) * rng.exponential(900, 300)
    return pd.DataFrame(
        {"time": pd.date_range("2021-01-04", periods=300, freq="D"), "target": rng.poisson(40, 300) + bursts}
    )
