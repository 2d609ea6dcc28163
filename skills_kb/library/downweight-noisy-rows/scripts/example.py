"""One sale in fifteen was declared at a token price, which lies within the usual range."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "mae"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    size = rng.uniform(1, 10, 600)
    price = np.where(rng.random(600) < 0.07, 10, 10 * size + rng.normal(0, 1, 600))
    return pd.DataFrame({"size": size, "target": price})
