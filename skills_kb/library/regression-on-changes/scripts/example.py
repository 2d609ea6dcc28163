"""A price that follows a market's moves, around a path of its own."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "linear"
HORIZON = 30


def table(rng: np.random.Generator) -> pd.DataFrame:
    market = np.cumsum(rng.normal(0, 1, 400))
    own = np.cumsum(rng.normal(0, 0.1, 400)) + 25 * np.sin(np.arange(400) / 75 * np.pi / 2).clip(-0.5, 0.5)
    time = pd.date_range("2021-01-04", periods=400)
    return pd.DataFrame({"time": time, "market": market, "target": 2 * market + own - 30})
