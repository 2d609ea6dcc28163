"""A pass rate that saturates at both ends."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(400, 2)), columns=["hours", "prior"])
    return X.assign(target=1 / (1 + np.exp(-2 * X.hours - X.prior + rng.normal(0, 0.2, 400))))
