"""Three classes of unequal size, which one column barely tells apart."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "macro_f1"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(1200, 3))).add_prefix("x")
    return X.assign(target=np.digitize(X.x0 + rng.normal(0, 3, len(X)), [-3.5, 3.0]))
