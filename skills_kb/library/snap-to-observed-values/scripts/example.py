"""A rating is a rounded score."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "mae"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    score = rng.uniform(0.5, 5.5, 400)
    return pd.DataFrame({"score": score, "target": np.round(score)})
