"""Claims are rare, and their rate is a product of three factors."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.uniform(-1, 1, (900, 6))).add_prefix("x")
    claims = rng.poisson(np.exp(X.x0 + X.x1 + X.x2 - 1))
    return X.assign(target=claims * rng.gamma(2, 50, 900))
