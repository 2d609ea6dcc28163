"""A flat lets quickly when it is cheap for its district."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "log_loss"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    district, premium = rng.integers(0, 30, 600), rng.normal(size=600)
    rent = rng.uniform(10, 60, 30)[district] + premium
    return pd.DataFrame(
        {"district": [f"d{k}" for k in district], "rent": rent, "target": (premium < 0).astype(int)}
    )
