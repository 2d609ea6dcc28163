"""Prices that rise month by month, and rows to predict that come later."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmsle"
MODEL = "trees"
HOLDOUT = "tail"
CLOCK = "sold"


def table(rng: np.random.Generator) -> pd.DataFrame:
    sold, area = pd.date_range("2021-01-04", periods=600), rng.uniform(40, 160, 600)
    price = area * np.exp(np.arange(600) / 500 + rng.normal(0, 0.05, 600))
    return pd.DataFrame({"sold": sold, "area": area, "target": price})
