"""One-off brands sell for less than established ones, and than goods with no brand given."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    brand = np.where(rng.random(600) < 0.3, np.arange(600) + 10, rng.integers(0, 4, 600))
    names = [f"b{k}" if k else None for k in brand]
    return pd.DataFrame({"brand": names, "target": rng.normal(np.where(brand >= 10, -4, brand), 0.5)})
