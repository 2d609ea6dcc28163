"""Each seller has a usual price, with an occasional wild one."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "mae"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    seller = rng.integers(0, 120, 1000)
    price = rng.normal(0, 5, 120)[seller] + 0.3 * rng.standard_t(2, 1000)
    return pd.DataFrame({"seller": [f"s{k}" for k in seller], "target": price})
