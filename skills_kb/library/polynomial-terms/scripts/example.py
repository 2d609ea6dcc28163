"""Yield peaks at a middle temperature that depends on the pressure."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    heat, pressure = rng.uniform(-2, 2, (2, 150))
    return pd.DataFrame(
        {"heat": heat, "pressure": pressure, "target": rng.normal(10 - (heat - pressure / 2) ** 2, 0.3)}
    )
