"""A tenth of the readings were stored as -999."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    reading = rng.normal(20, 4, 400)
    return pd.DataFrame(
        {"reading": np.where(rng.random(400) < 0.1, -999, reading), "target": rng.normal(reading, 1)}
    )
