"""A smooth surface in two of eight columns, with few rows."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "r2"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.uniform(-2, 2, (150, 8))).add_prefix("x")
    return X.assign(target=np.sin(1.5 * X.x0) * X.x1 + rng.normal(0, 0.05, len(X)))
