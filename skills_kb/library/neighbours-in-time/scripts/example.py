"""Four gauges wander independently, and the readings to predict lie between known ones."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    level = rng.normal(size=(200, 4)).cumsum(axis=0) + 6 * np.sin(np.arange(200)[:, None] / [3, 4, 5, 6])
    day = pd.date_range("2022-01-01", periods=200).repeat(4)
    return pd.DataFrame({"day": day, "gauge": np.tile(list("abcd"), 200), "target": level.ravel()})
