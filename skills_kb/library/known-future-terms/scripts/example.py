"""Daily use, beside a meter that only counts up."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "linear"
HORIZON = 40


def table(rng: np.random.Generator) -> pd.DataFrame:
    used = rng.gamma(3, 10, 200)
    time = pd.date_range("2021-01-04", periods=200)
    return pd.DataFrame(
        {"time": time, "meter": np.cumsum(used), "outside": rng.normal(size=200), "target": used}
    )
