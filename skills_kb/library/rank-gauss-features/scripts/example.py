"""An instrument stretches both tails of the quantity that matters."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    truth = rng.normal(size=500)
    return pd.DataFrame({"reading": np.sinh(3 * truth), "target": rng.normal(truth, 0.2)})
