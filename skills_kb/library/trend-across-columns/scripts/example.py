"""Customers whose balance is rising default, whatever its level."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "accuracy"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    slope = rng.normal(size=400)
    balance = rng.uniform(0, 300, (400, 1)) + rng.normal(slope[:, None] * np.arange(6), 0.5)
    return pd.DataFrame(balance).add_prefix("balance_").assign(target=(slope > 0).astype(int))
