"""Dear and cheap districts form a patchwork."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"
CHALLENGES = {"coordinates": ["lat", "lon"]}


def table(rng: np.random.Generator) -> pd.DataFrame:
    lat, lon = rng.uniform(0, 1, (2, 900))
    return pd.DataFrame(
        {"lat": lat, "lon": lon, "target": rng.normal(3 * np.sin(14 * lat) * np.sin(14 * lon), 0.3)}
    )
