"""Refunds are not yet booked for the newest orders."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "accuracy"
MODEL = "trees"
HOLDOUT = "tail"
CHALLENGES = {"suspected-leak": ["refund"]}


def table(rng: np.random.Generator) -> pd.DataFrame:
    fit = rng.normal(size=450)
    returned = (rng.normal(fit, 0.4) > 0).astype(int)
    return pd.DataFrame({"fit": fit, "refund": 30.0 * returned * (np.arange(450) < 300), "target": returned})
