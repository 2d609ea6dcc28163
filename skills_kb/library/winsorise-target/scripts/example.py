"""Three training labels were entered a hundred times too large."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"
HOLDOUT = "tail"


def table(rng: np.random.Generator) -> pd.DataFrame:
    x = rng.normal(size=450)
    y = rng.normal(10 + 2 * x, 0.5)
    y[[20, 120, 220]] *= 100
    return pd.DataFrame({"x": x, "target": y})
