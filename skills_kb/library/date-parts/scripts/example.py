"""Sales rise at weekends and in the evening."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    when = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 17000, 500), unit="h")
    sales = 3.0 * (when.day_of_week >= 5) + 2.0 * (when.hour >= 17) + rng.normal(0, 0.5, 500)
    return pd.DataFrame({"when": when, "target": sales})
