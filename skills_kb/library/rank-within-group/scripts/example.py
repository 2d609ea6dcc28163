"""The cheaper half of each product type sells."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "accuracy"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    kind, standing = rng.integers(0, 20, 700), rng.normal(size=700)
    price = np.exp(rng.uniform(0, 8, 20)[kind] + standing * rng.uniform(0.05, 0.4, 20)[kind])
    return pd.DataFrame(
        {"kind": [f"k{k}" for k in kind], "price": price, "target": (standing < 0).astype(int)}
    )
