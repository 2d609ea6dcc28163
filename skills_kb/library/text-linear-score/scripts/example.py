"""Each of sixty words moves the rating a little."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"
TEXT = ["review"]


def table(rng: np.random.Generator) -> pd.DataFrame:
    effect, used = rng.normal(size=60), rng.integers(0, 60, (500, 8))
    review = [" ".join(f"word{k}" for k in row) for row in used]
    return pd.DataFrame(
        {"review": review, "price": rng.normal(size=500), "target": rng.normal(effect[used].sum(axis=1), 0.5)}
    )
