"""Well-being rises by a fixed step each time income doubles."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    income = rng.lognormal(10, 1.5, 400)
    return pd.DataFrame({"income": income, "target": rng.normal(np.log2(income), 0.3)})
