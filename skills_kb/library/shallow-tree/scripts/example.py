"""Two cut-offs decide the label."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "accuracy"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(300, 4))).add_prefix("x")
    return X.assign(target=((X.x0 > 0.5) | (X.x1 < -0.5)).astype(int))
