"""The classes lie inside and outside a sphere."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "accuracy"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(360, 5))).add_prefix("x")
    return X.assign(target=((X**2).sum(axis=1) > 4.35).astype(int))
