"""The target bends along a direction that no single column follows."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "r2"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(600, 6))).add_prefix("x")
    return X.assign(target=X.sum(axis=1).abs() + rng.normal(0, 0.1, len(X)))
