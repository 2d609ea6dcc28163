"""Listeners have one of two tastes, shown by the songs that they mostly play."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    listener = rng.integers(0, 130, 1200)
    song = rng.integers(0, 6, 1200) + 6 * ((listener % 2) ^ (rng.random(1200) < 0.15))
    return pd.DataFrame(
        {
            "listener": [f"u{k}" for k in listener],
            "song": [f"s{k}" for k in song],
            "target": rng.normal(4.0 * (listener % 2), 0.5),
        }
    )
