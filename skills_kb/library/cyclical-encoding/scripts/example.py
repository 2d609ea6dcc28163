"""Heating demand peaks each January."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    day = rng.integers(0, 1100, 400)
    when = pd.Timestamp("2019-01-01") + pd.to_timedelta(day, unit="D")
    return pd.DataFrame({"when": when, "target": rng.normal(5 * np.cos(2 * np.pi * day / 365.25), 0.5)})
