"""Three jittered flags, one of which matters, and a noisy target."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    flags = rng.integers(0, 2, (600, 3))
    X = pd.DataFrame(flags + rng.uniform(0, 0.01, flags.shape)).add_prefix("flag_")
    return X.assign(target=rng.normal(flags[:, 0], 1))
