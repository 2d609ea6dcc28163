"""The sale price is the list price, less a little for damage."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    listed, damaged = rng.lognormal(4, 0.7, 400), rng.integers(0, 2, 400)
    return pd.DataFrame({"listed": listed, "damaged": damaged, "target": rng.normal(listed - 5 * damaged)})
