"""A result is relevant when its title repeats words of the query."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "accuracy"
MODEL = "linear"
TEXT = ["query", "title"]
WORDS = [a + b + c for a in "bdfgklmnpr" for b in "aeiou" for c in "dgklmnprst"]


def table(rng: np.random.Generator) -> pd.DataFrame:
    relevant, query = rng.integers(0, 2, 300), rng.integers(0, 500, (300, 4))
    title = np.where(relevant[:, None] & (rng.random((300, 4)) < 0.7), query, rng.integers(0, 500, (300, 4)))
    texts = [[" ".join(WORDS[k] for k in row) for row in side] for side in (query, title)]
    return pd.DataFrame(
        {"query": texts[0], "title": texts[1], "price": rng.normal(size=300), "target": relevant}
    )
