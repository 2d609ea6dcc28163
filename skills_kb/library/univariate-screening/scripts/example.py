"""Three of two hundred columns matter."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(180, 200))).add_prefix("gene_")
    return X.assign(target=rng.normal(X.iloc[:, :3].sum(axis=1), 0.5))
