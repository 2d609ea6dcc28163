"""An exact weight identifies one of 150 products, each with its own price."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    product = rng.integers(0, 150, 1200)
    return pd.DataFrame(
        {
            "weight": rng.uniform(1, 30, 150)[product],
            "target": rng.normal(rng.normal(0, 3, 150)[product], 0.5),
        }
    )
