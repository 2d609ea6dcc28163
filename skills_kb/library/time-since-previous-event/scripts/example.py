"""Payments that follow closely on another by the same card are fraud."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "log_loss"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    burst = rng.random((20, 40)) < 0.4
    seconds = np.where(burst, 20, rng.integers(50_000, 200_000, (20, 40))).cumsum(axis=1)
    when = pd.Timestamp("2023-01-01") + pd.to_timedelta(seconds.ravel(), unit="s")
    return pd.DataFrame(
        {"card": [f"c{k // 40}" for k in range(800)], "when": when, "target": burst.ravel().astype(int)}
    )
