"""Mostly noise, which boosted trees chase."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "r2"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(500, 6))).add_prefix("x")
    return X.assign(target=X.x0 + rng.normal(0, 2.5, 500))
