"""A car's price falls with its age when sold."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    sold, age = (
        pd.Timestamp("1990-01-01") + pd.to_timedelta(rng.integers(0, 11000, 400), unit="D"),
        rng.integers(0, 9, 400),
    )
    return pd.DataFrame(
        {"sold": sold, "model_year": sold.year - age, "target": rng.normal(20 * 0.8**age, 0.5)}
    )
