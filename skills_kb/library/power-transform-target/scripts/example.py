"""Braking distance grows with the square of speed."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    speed = rng.exponential(3, 400)
    return pd.DataFrame({"speed": speed, "target": rng.normal(1 + speed, 0.1) ** 2})
