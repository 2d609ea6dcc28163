"""Noisy labels inside a box."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "accuracy"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(450, 4))).add_prefix("x")
    inside = (X.x0.abs() < 1) & (X.x1.abs() < 1)
    return X.assign(target=(inside ^ (rng.random(len(X)) < 0.05)).astype(int))
