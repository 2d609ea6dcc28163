"""A weighted sum of many columns."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "r2"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(240, 10))).add_prefix("x")
    return X.assign(target=X.to_numpy() @ rng.normal(size=10) + rng.normal(0, 0.3, len(X)))
