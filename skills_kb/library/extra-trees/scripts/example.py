"""A smooth surface, which boosted steps fit coarsely."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "r2"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.uniform(-2, 2, (300, 2))).add_prefix("x")
    return X.assign(target=np.sin(2 * X.x0) * np.cos(X.x1) + rng.normal(0, 0.05, len(X)))
