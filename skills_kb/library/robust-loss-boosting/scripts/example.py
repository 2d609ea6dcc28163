"""A smooth effect under very heavy-tailed noise."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "mae"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(600, 3))).add_prefix("x")
    return X.assign(target=3 * np.sin(X.x0) + X.x1 + rng.standard_t(1.3, 600))
