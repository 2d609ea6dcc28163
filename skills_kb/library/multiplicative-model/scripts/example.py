"""An amount is a quantity times a price, times a factor for the region."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "r2"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    quantity, price = rng.lognormal(1, 0.7, (2, 400))
    region = rng.integers(0, 20, 400)
    amount = quantity * price * rng.lognormal(0, 0.4, 20)[region] * rng.lognormal(0, 0.03, 400)
    return pd.DataFrame(
        {"quantity": quantity, "price": price, "region": [f"r{n}" for n in region], "target": amount}
    )
