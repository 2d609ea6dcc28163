"""A weak signal among noise, on which boosted trees grow far too sure."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "log_loss"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(500, 6))).add_prefix("x")
    return X.assign(target=(X.x0 + rng.normal(0, 1.5, 500) > 0).astype(int))
