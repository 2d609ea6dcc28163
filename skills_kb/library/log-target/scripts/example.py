"""Size and quality multiply the price."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "mae"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    size, quality = rng.normal(size=(2, 400))
    return pd.DataFrame(
        {"size": size, "quality": quality, "target": np.exp(rng.normal(8 + size + 0.5 * quality, 0.1))}
    )
