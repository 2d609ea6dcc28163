"""Ripples along two mixtures of eight columns, which no split on a single column follows."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "r2"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(700, 8))).add_prefix("x")
    first, second = (X.x0 + X.x1 - X.x2) / 2, (X.x3 - X.x4 + X.x0) / 2
    return X.assign(target=np.sin(2 * first) * second + rng.normal(0, 0.05, len(X)))
