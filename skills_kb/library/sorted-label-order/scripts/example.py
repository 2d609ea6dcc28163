"""Two-letter codes were assigned in order of risk."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    risk = rng.integers(0, 400, 400)
    return pd.DataFrame(
        {"code": [chr(65 + k // 26) + chr(65 + k % 26) for k in risk], "target": rng.normal(risk / 100, 0.3)}
    )
