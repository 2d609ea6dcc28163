"""Each class draws its words from its own subject."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "log_loss"
MODEL = "trees"
TEXT = ["note"]


def table(rng: np.random.Generator) -> pd.DataFrame:
    subjects = [["engine", "brake", "wheel", "fuel"], ["sofa", "table", "lamp", "shelf"]]
    label = rng.integers(0, 2, 400)
    note = [" ".join(rng.choice([*subjects[k], "good", "used", "cheap", "new"], 8)) for k in label]
    return pd.DataFrame({"note": note, "price": rng.normal(size=400), "target": label})
