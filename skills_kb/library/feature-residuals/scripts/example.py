"""A flat sells when it is cheap for its size and quality."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "accuracy"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    size, quality, premium = rng.normal(size=(3, 500))
    return pd.DataFrame(
        {
            "size": size,
            "quality": quality,
            "price": 5 * size + 3 * quality + premium,
            "target": (premium < 0).astype(int),
        }
    )
