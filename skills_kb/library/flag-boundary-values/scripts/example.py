"""Risk rises with the balance, but dormant accounts with none are riskiest."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    balance = rng.exponential(1, 400) * (rng.random(400) < 0.7)
    return pd.DataFrame({"balance": balance, "target": rng.normal(balance + 4 * (balance == 0), 0.3)})
