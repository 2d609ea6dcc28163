"""Each of 120 sellers has its own price level and about six rows."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    seller = rng.integers(0, 120, 700)
    price = rng.normal(rng.normal(0, 2, 120)[seller], 0.7)
    return pd.DataFrame({"seller": [f"s{k}" for k in seller], "size": rng.normal(size=700), "target": price})
