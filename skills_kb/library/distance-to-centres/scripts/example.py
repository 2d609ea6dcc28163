"""Rent falls with the distance from the town centre."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"
CHALLENGES = {"coordinates": ["lat", "lon"]}


def table(rng: np.random.Generator) -> pd.DataFrame:
    north, east = rng.normal(0, 5, (2, 400))
    return pd.DataFrame(
        {
            "lat": 60 + north / 111,
            "lon": 10 + east / 55.5,
            "target": rng.normal(30 - np.hypot(north, east), 0.5),
        }
    )
