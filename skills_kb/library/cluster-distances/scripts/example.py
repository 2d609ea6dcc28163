"""Eight segments each have their own level."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    segment = rng.integers(0, 8, 500)
    X = pd.DataFrame(rng.normal(rng.normal(0, 3, (8, 3))[segment], 0.5)).add_prefix("x")
    return X.assign(target=rng.normal(segment % 2 * 4.0, 0.3))
