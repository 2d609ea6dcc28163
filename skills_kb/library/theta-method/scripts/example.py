"""A rise that slows down."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "trees"
HORIZON = 20


def table(rng: np.random.Generator) -> pd.DataFrame:
    rise = 30 * np.sqrt(np.arange(1, 91))
    return pd.DataFrame(
        {"time": pd.date_range("2021-01-04", periods=90, freq="D"), "target": rise + rng.normal(0, 2, 90)}
    )
