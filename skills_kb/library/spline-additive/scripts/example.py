"""Three curved effects that add up."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "r2"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.uniform(-2, 2, (300, 3))).add_prefix("x")
    return X.assign(target=X.x0**2 + np.sin(1.5 * X.x1) + np.exp(X.x2 / 2) + rng.normal(0, 0.2, len(X)))
