"""A sensor now and then reports a huge value."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "mae"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    truth = rng.normal(size=600)
    return pd.DataFrame(
        {"sensor": np.where(np.arange(600) % 120 == 0, 900, truth), "target": rng.normal(3 * truth, 0.3)}
    )
