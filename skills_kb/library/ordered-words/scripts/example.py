"""Three answers on a five-point scale add up, and rows are few."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    scale, answers = (
        np.array(["Never", "Rarely", "Sometimes", "Often", "Always"]),
        rng.integers(0, 5, (90, 3)),
    )
    X = pd.DataFrame(scale[answers]).add_prefix("question_")
    return X.assign(target=rng.normal(answers.sum(axis=1), 0.2))
