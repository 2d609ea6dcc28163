"""Two of a hundred columns matter."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(240, 100))).add_prefix("x")
    return X.assign(target=rng.normal(2 * X["x0"] - 2 * X["x1"], 1))
