"""Invented expense claims are round figures."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "accuracy"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    invented, amount = rng.random(400) < 0.4, rng.uniform(20, 3000, 400)
    return pd.DataFrame(
        {"amount": np.where(invented, amount.round(-1), amount.round(2)), "target": invented.astype(int)}
    )
