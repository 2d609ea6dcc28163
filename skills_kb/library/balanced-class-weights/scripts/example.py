"""One row in twelve is positive, and the classes overlap."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "balanced_accuracy"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    label = (rng.random(900) < 0.08).astype(int)
    return pd.DataFrame({"x": rng.normal(1.3 * label), "target": label})
