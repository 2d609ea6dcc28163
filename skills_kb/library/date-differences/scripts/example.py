"""Satisfaction falls with the wait between order and delivery."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    ordered = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1000, 400), unit="D")
    wait = rng.integers(1, 15, 400)
    delivered = ordered + pd.to_timedelta(wait, unit="D")
    return pd.DataFrame(
        {"ordered": ordered, "delivered": delivered, "target": rng.normal(10 - 0.5 * wait, 0.5)}
    )
