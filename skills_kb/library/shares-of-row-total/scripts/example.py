"""A customer's score depends on the mix of purchases, not their number."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    mix = rng.dirichlet(np.full(12, 0.06), 500)
    X = pd.DataFrame(rng.poisson(mix * rng.lognormal(4, 1.2, (500, 1)))).add_prefix("aisle_")
    return X.assign(target=mix[:, 0] - mix[:, 1])
