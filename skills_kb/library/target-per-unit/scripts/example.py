"""A price is the area times a rate that depends on location."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    area, location = rng.lognormal(4, 0.8, 400), rng.uniform(2, 4, 400)
    return pd.DataFrame({"area": area, "location": location, "target": area * rng.normal(location, 0.05)})
