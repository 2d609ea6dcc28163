"""Many small clusters, each with its own level."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "r2"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    centres, levels, cluster = rng.normal(size=(40, 4)), rng.normal(size=40), rng.integers(0, 40, 400)
    X = pd.DataFrame(centres[cluster] + rng.normal(0, 0.1, (400, 4))).add_prefix("x")
    return X.assign(target=levels[cluster])
