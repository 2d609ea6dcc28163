"""Orders wait longer when many arrive in the same hour."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    load = rng.integers(1, 16, 100)
    minutes = np.repeat(np.arange(100) * 300, load) + rng.integers(0, 50, load.sum())
    when = pd.Timestamp("2023-01-01") + pd.to_timedelta(minutes, unit="min")
    return pd.DataFrame({"when": when, "target": rng.normal(np.repeat(load, load), 0.5)})
