"""Risk depends on a blood pressure and a clock time, both stored as strings."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    high, low, minute = rng.integers(100, 180, 400), rng.integers(60, 100, 400), rng.integers(0, 1440, 400)
    pressure = [f"{a}/{b}" for a, b in zip(high, low, strict=True)]
    taken = [f"{m // 60}:{m % 60:02d}" for m in minute]
    return pd.DataFrame(
        {"pressure": pressure, "taken": taken, "target": rng.normal(high / 20 + minute / 500, 0.3)}
    )
