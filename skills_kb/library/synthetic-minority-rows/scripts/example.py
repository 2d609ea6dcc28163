"""One patient in fourteen is ill, and two measurements hint at it."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "balanced_accuracy"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    label = (rng.random(900) < 0.07).astype(int)
    return pd.DataFrame({"a": rng.normal(label), "b": rng.normal(label), "target": label})
