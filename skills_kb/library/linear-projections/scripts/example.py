"""The class is decided by the sum of fifteen scores."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "accuracy"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(600, 15))).add_prefix("score_")
    return X.assign(target=(X.sum(axis=1) > 0).astype(int))
