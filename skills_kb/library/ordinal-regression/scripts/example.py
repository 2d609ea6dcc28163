"""Five grades cut from one noisy score; their names do not sort in order."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "macro_f1"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(450, 6))).add_prefix("x")
    score = X.x0 + X.x1 + X.x2 + np.abs(X.x3) + rng.normal(0, 0.4, 450)
    return X.assign(target=pd.qcut(score, 5, ["poor", "fair", "good", "very good", "excellent"]).astype(str))
