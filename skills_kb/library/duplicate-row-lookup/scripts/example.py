"""Each of 120 configurations was measured about five times."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    which = rng.integers(0, 120, 600)
    X = pd.DataFrame(rng.normal(size=(120, 4))[which]).add_prefix("x")
    return X.assign(target=rng.normal(rng.normal(0, 2, 120)[which], 0.3))
