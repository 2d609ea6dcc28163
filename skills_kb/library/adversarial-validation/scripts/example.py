"""A gauge is recalibrated twice: late in training, and again before the rows to predict."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"
HOLDOUT = "tail"
CLOCK = "day"


def table(rng: np.random.Generator) -> pd.DataFrame:
    day = np.arange(900)
    load, speed = rng.normal(size=(2, 900))
    wear = rng.normal(load + speed, 0.5)
    gauge = rng.normal(wear, 0.3) + np.select([day >= 600, day >= 450], [-6, 6])
    return pd.DataFrame({"day": day, "load": load, "speed": speed, "gauge": gauge, "target": wear})
