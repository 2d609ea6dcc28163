"""A gauge is recalibrated before the last third."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"
HOLDOUT = "tail"
CHALLENGES = {"train-test-shift": ["gauge"]}


def table(rng: np.random.Generator) -> pd.DataFrame:
    load, speed = rng.normal(size=(2, 450))
    wear = rng.normal(load + speed, 0.5)
    gauge = rng.normal(wear, 0.5) + 8 * (np.arange(450) >= 300)
    return pd.DataFrame({"load": load, "speed": speed, "gauge": gauge, "target": wear})
