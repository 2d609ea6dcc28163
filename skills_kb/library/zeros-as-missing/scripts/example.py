"""Blood pressure is stored as 0 where it was not taken."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    pressure = rng.normal(120, 12, 400)
    return pd.DataFrame(
        {"pressure": pressure * (rng.random(400) > 0.12), "target": rng.normal(pressure / 4, 1)}
    )
