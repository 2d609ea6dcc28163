"""The middle level of a product path sets the price."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    aisle = rng.integers(0, 8, 400)
    path = [f"home/aisle {k}/item {rng.integers(0, 300)}" for k in aisle]
    return pd.DataFrame({"path": path, "target": rng.normal(aisle, 0.5)})
