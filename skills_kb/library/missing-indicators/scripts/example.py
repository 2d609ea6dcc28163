"""The more answers an applicant withholds, the higher the risk."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    answers = pd.DataFrame(rng.normal(size=(400, 20))).add_prefix("answer_").mask(rng.random((400, 20)) < 0.3)
    return answers.assign(target=rng.normal(answers.isna().sum(axis=1), 0.3))
