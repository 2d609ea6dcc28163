"""Restaurants that are each busy on another day, with days missing."""

import numpy as np
import pandas as pd

TASK = "forecasting"
METRIC = "rmse"
MODEL = "trees"
HORIZON = 21


def table(rng: np.random.Generator) -> pd.DataFrame:
    day, place = np.repeat(np.arange(140), 4), np.tile(np.arange(4), 140)
    visits = rng.poisson(20 + 30 * (day % 7 == place)) * 1.0
    time = pd.Timestamp("2021-01-04") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"time": time, "series": place.astype(str), "target": visits})[rng.random(560) > 0.15]
