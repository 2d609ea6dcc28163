"""Prices step up across a diagonal river."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"
CHALLENGES = {"coordinates": ["lat", "lon"]}


def table(rng: np.random.Generator) -> pd.DataFrame:
    lat, lon = rng.uniform(-1, 1, (2, 400))
    return pd.DataFrame({"lat": lat, "lon": lon, "target": rng.normal(5.0 * (lat + lon > 0), 0.2)})
