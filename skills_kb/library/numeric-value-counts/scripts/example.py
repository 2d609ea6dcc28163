"""Subscriptions are the payments with one of a few fixed amounts."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "log_loss"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    fixed = rng.random(600) < 0.4
    amount = np.where(fixed, rng.choice(rng.uniform(5, 100, 25), 600), rng.uniform(5, 100, 600))
    return pd.DataFrame({"amount": amount, "target": fixed.astype(int)})
