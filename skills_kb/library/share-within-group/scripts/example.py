"""Requests for a resource that the team does not normally use are refused."""

import numpy as np
import pandas as pd

TASK = "classification"
METRIC = "log_loss"
MODEL = "linear"


def table(rng: np.random.Generator) -> pd.DataFrame:
    team, odd = rng.integers(0, 20, 600), rng.random(600) < 0.3
    resource = (team + odd * rng.integers(1, 20, 600)) % 20
    return pd.DataFrame(
        {"team": [f"t{k}" for k in team], "resource": [f"r{k}" for k in resource], "target": odd.astype(int)}
    )
