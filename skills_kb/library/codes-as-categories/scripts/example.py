"""Region numbers have no order."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"
CHALLENGES = {"coded-categories": ["region"]}


def table(rng: np.random.Generator) -> pd.DataFrame:
    region = rng.integers(0, 12, 400)
    return pd.DataFrame({"region": region, "target": rng.normal(rng.normal(0, 2, 12)[region], 0.5)})
