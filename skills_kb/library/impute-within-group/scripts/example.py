"""Fuel use follows engine size, which is often missing but typical of the model."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    model = rng.integers(0, 12, 500)
    engine = rng.normal(np.linspace(1, 6, 12)[model], 0.4)
    recorded = np.where(rng.random(500) < 0.4, np.nan, engine)
    return pd.DataFrame(
        {"model": [f"m{k}" for k in model], "engine": recorded, "target": rng.normal(3 * engine, 0.1)}
    )
