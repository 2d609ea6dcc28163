"""Three gauges read the same level, and each is often absent."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    level = rng.normal(size=500)
    gauges = pd.DataFrame(rng.normal(level[:, None], 0.1, (500, 3))).add_prefix("gauge_")
    return gauges.mask(rng.random((500, 3)) < 0.25).assign(target=level)
