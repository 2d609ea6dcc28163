"""The trade buried in a free-form job title sets the pay."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    trades, trade = ["engineer", "cashier", "surgeon", "plumber"], rng.integers(0, 4, 400)
    title = [f"{rng.integers(0, 99)}{trades[k]}{rng.integers(0, 99)}" for k in trade]
    return pd.DataFrame({"title": title, "target": rng.normal(trade, 0.3)})
