"""A score that saturates at both ends."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "r2"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(400, 2))).add_prefix("x")
    return X.assign(target=(50 + 40 * X.x0 + 30 * X.x1).clip(0, 100))
