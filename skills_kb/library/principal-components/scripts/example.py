"""Sixty noisy sensors measure one hidden quantity."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    hidden = rng.normal(size=300)
    X = pd.DataFrame(rng.normal(hidden[:, None], 2, (300, 60))).add_prefix("sensor_")
    return X.assign(target=hidden)
