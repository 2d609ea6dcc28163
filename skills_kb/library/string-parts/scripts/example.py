"""The deck letter of a cabin sets the fare; cabins rarely repeat."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    deck = rng.integers(0, 6, 400)
    cabin = [f"{'ABCDEF'[d]}{rng.integers(1, 900)}" for d in deck]
    return pd.DataFrame({"cabin": cabin, "target": rng.normal(deck, 0.5)})
