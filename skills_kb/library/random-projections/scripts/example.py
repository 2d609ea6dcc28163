"""The target steps across a plane that is slanted to every axis."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(500, 3))).add_prefix("x")
    return X.assign(target=rng.normal(4.0 * (X["x0"] - X["x1"] + X["x2"] > 0), 0.2))
