"""Loyalty grows with the number of products held."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    held = rng.random((400, 40)) < rng.uniform(0.02, 0.3, (400, 1))
    X = pd.DataFrame(held * rng.lognormal(3, 1, (400, 40))).add_prefix("product_")
    return X.assign(target=rng.normal(held.sum(axis=1), 0.5))
