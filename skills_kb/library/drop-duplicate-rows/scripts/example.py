"""A retry loop logged three odd rows eighty times each."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"
HOLDOUT = "tail"


def table(rng: np.random.Generator) -> pd.DataFrame:
    x = rng.normal(size=420)
    table = pd.DataFrame({"x": x, "target": 2 * x + rng.normal(size=420)})
    odd = pd.DataFrame({"x": [1.5, -1.0, 2.0], "target": [0.0, 1.0, 1.0]})
    return pd.concat([*[odd] * 80, table], ignore_index=True)
