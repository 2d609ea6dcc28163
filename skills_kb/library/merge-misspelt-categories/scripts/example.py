"""Half the town names have one wrong letter."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    towns, town = (
        ["birmingham", "manchester", "edinburgh", "nottingham", "liverpool"],
        rng.integers(0, 5, 400),
    )
    typed = [list(towns[k]) for k in town]
    for letters in typed[::2]:
        letters[rng.integers(0, 9)] = chr(97 + rng.integers(0, 26))
    return pd.DataFrame({"town": ["".join(letters) for letters in typed], "target": rng.normal(town, 0.3)})
