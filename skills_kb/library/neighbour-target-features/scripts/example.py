"""The classes form two interlocking spirals."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "log_loss"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    label, turn = rng.integers(0, 2, 600), rng.uniform(1, 10, 600)
    angle = turn + np.pi * label
    return pd.DataFrame(
        {
            "x": rng.normal(turn * np.cos(angle), 0.3),
            "y": rng.normal(turn * np.sin(angle), 0.3),
            "target": label,
        }
    )
