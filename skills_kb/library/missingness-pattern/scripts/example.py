"""Four intake forms ask different questions and serve different customers."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    form = rng.integers(0, 4, 400)
    X = pd.DataFrame(rng.normal(size=(400, 2)), columns=["income", "rent"]).mask(
        np.column_stack([form % 2, form // 2]) == 1
    )
    return X.assign(target=rng.normal(np.array([0, 3, 3, 0])[form], 0.5))
