"""Words in a review decide its score."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "r2"
MODEL = "trees"
TEXT = ["review"]


def table(rng: np.random.Generator) -> pd.DataFrame:
    worth, words = rng.normal(size=40), rng.integers(0, 40, (400, 6))
    reviews = [" ".join(f"word{n}" for n in row) for row in words]
    return pd.DataFrame({"review": reviews, "age": rng.normal(size=400), "target": worth[words].sum(axis=1)})
