"""Postage follows weight, written in grams or kilograms."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    grams = rng.integers(50, 4000, 400)
    weight = [f"{g} g" if g < 1000 else f"{g / 1000} kg" for g in grams]
    return pd.DataFrame({"weight": weight, "target": rng.normal(grams / 500, 0.2)})
