"""One class in ten, overlapping the other."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "macro_f1"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(1500, 3))).add_prefix("x")
    return X.assign(target=(X.x0 + rng.normal(0, 1.6, len(X)) > 2.4).astype(int))
