"""Stolen cards are used in many cities, honest ones in one."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "log_loss"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    card = rng.integers(0, 130, 900)
    stolen = card % 2
    city = np.where(stolen, rng.integers(0, 15, 900), card // 2 % 15)
    return pd.DataFrame({"card": [f"c{k}" for k in card], "city": [f"t{k}" for k in city], "target": stolen})
