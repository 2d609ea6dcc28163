"""Prices whose effects multiply."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmsle"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    size, grade = rng.normal(size=(2, 300))
    return pd.DataFrame({"size": size, "grade": grade, "target": np.exp(4 + size + rng.normal(grade, 0.3))})
