"""Each day has luck of its own, and the last days of training were lucky."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"
HOLDOUT = "tail"
CLOCK = "day"


def table(rng: np.random.Generator) -> pd.DataFrame:
    day, size = np.arange(900) // 10, rng.normal(size=900)
    luck = rng.normal(0, 0.5, 90) + 3 * np.isin(np.arange(90), [57, 58, 59])
    return pd.DataFrame({"day": day, "size": size, "target": size + luck[day]})
