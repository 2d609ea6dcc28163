"""Eight varieties with twenty training rows each, measured in correlated columns."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "accuracy"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    variety = np.arange(240) % 8
    sizes = rng.normal(0, 0.8, (8, 6))[variety] + rng.normal(size=(240, 6)) @ rng.normal(0, 0.5, (6, 6))
    return pd.DataFrame(sizes).add_prefix("x").assign(target=variety)
