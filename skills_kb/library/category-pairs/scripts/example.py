"""Pay is set for each role within each department."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    role, department = rng.integers(0, 4, (2, 500))
    pay = rng.normal(rng.normal(0, 2, (4, 4))[role, department], 0.5)
    return pd.DataFrame(
        {"role": [f"r{k}" for k in role], "department": [f"d{k}" for k in department], "target": pay}
    )
