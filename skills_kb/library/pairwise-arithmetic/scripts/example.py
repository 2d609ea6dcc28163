"""Risk follows the ratio of debt to income."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    debt, income = rng.lognormal(0, 1, (2, 500))
    risk = rng.normal(np.minimum(debt / income, 3), 0.1)
    return pd.DataFrame({"debt": debt, "income": income, "age": rng.normal(size=500), "target": risk})
