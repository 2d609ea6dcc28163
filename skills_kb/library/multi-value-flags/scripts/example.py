"""Each amenity adds its own amount to the rent."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    amenities, has = np.array([f"amenity {k}" for k in range(12)]), rng.random((400, 12)) < 0.4
    return pd.DataFrame(
        {
            "amenities": [", ".join(amenities[row]) for row in has],
            "target": rng.normal(has @ np.arange(12.0), 1),
        }
    )
