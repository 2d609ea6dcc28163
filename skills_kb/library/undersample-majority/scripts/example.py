"""One click in twenty-five converts."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "balanced_accuracy"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    label = (rng.random(2400) < 0.04).astype(int)
    return pd.DataFrame({"x": rng.normal(1.4 * label), "target": label})
