"""Only risky loans lose anything."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "mae"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    risk = rng.normal(size=600)
    return pd.DataFrame({"risk": risk, "target": np.maximum(0, 5 * risk - 4 + rng.normal(size=600))})
