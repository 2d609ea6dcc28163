"""Each category has its own slope."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "r2"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    shop, price = rng.integers(0, 6, 450), rng.normal(size=450)
    target = np.array([-2, -1, 0, 1, 2, 3])[shop] * price + rng.normal(0, 0.3, 450)
    return pd.DataFrame({"shop": [f"shop {n}" for n in shop], "price": price, "target": target})
