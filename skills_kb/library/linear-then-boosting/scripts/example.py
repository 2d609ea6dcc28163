"""Steep slopes, and one step."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "r2"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(500, 5))).add_prefix("x")
    return X.assign(target=3 * X.sum(axis=1) + 2 * (X.x0 > 1) + rng.normal(0, 0.1, len(X)))
