"""A smooth surface under noise, which boosted steps fit coarsely."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "r2"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.uniform(-2, 2, (300, 2))).add_prefix("x")
    return X.assign(target=X.x0 * X.x1 + rng.normal(0, 0.3, len(X)))
