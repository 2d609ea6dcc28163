"""Fraud comes mostly from devices that are seen once."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "log_loss"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    one_off = rng.random(600) < 0.4
    device = np.where(one_off, np.arange(600) + 100, rng.integers(0, 60, 600))
    fraud = rng.random(600) < np.where(one_off, 0.9, 0.1)
    return pd.DataFrame(
        {"device": [f"d{k}" for k in device], "amount": rng.normal(size=600), "target": fraud.astype(int)}
    )
