"""Orders shipped to another country than the card's are fraud."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "accuracy"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    billing, abroad = rng.integers(0, 25, 400), rng.random(400) < 0.4
    shipping = (billing + abroad * rng.integers(1, 25, 400)) % 25
    return pd.DataFrame(
        {
            "billing": [f"c{k}" for k in billing],
            "shipping": [f"c{k}" for k in shipping],
            "target": abroad.astype(int),
        }
    )
