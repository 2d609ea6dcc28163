"""The target depends on an interaction of two thresholds."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "r2"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(450, 4))).add_prefix("x")
    return X.assign(target=(X.x0 > 0.3) * (X.x1 < 0.5) * 3 + rng.normal(0, 0.3, len(X)))
