"""Eight towns are typed with random capitals."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    towns = ["new york", "san diego", "portland", "santa fe", "el paso", "oakland", "memphis", "orlando"]
    town = rng.integers(0, 8, 400)
    typed = ["".join(c.upper() if rng.random() < 0.4 else c for c in towns[k]) for k in town]
    return pd.DataFrame({"town": typed, "target": rng.normal(town, 0.5)})
