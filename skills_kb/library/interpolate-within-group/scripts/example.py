"""Sixty countries drift apart over fifteen years."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    level = rng.normal(size=(15, 60)).cumsum(axis=0).cumsum(axis=0)
    year, country = np.repeat(np.arange(2000, 2015), 60), np.tile([f"c{n}" for n in range(60)], 15)
    return pd.DataFrame({"year": year, "country": country, "target": level.ravel()})
