"""Risk decides who defaults, and the loan's size what is lost."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "mae"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    risk, size = rng.normal(size=700), rng.uniform(5, 20, 700)
    default = risk + rng.normal(0, 0.4, 700) > 0.7
    return pd.DataFrame({"risk": risk, "size": size, "target": default * rng.normal(size)})
