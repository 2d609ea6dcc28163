"""A hundred and fifty columns restate one quantity, and there are few rows."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    size = rng.normal(size=150)
    X = pd.DataFrame(rng.normal(size[:, None], 0.1, (150, 150))).add_prefix("size_")
    return X.assign(target=rng.normal(size, 1))
