"""Risk is high for the young and the old."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    age = rng.uniform(18, 90, 500)
    return pd.DataFrame({"age": age, "target": rng.normal(3.0 * ((age < 30) | (age > 72)), 0.4)})
