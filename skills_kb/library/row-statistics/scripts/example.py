"""A machine is as worn as its sensors disagree."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    wear = rng.uniform(0.5, 3, 400)
    X = pd.DataFrame(rng.normal(0, wear[:, None], (400, 25)) + rng.normal(0, 12, (400, 1))).add_prefix(
        "sensor_"
    )
    return X.assign(target=wear)
