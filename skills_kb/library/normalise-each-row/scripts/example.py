"""One band of a spectrum matters, under a random baseline and gain."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"


def table(rng: np.random.Generator) -> pd.DataFrame:
    peak = rng.normal(size=400)
    shape = np.sin(np.arange(20)) * 3 + rng.normal(0, 0.1, (400, 20))
    shape[:, 7] += peak
    spectra = shape * rng.lognormal(0, 0.7, (400, 1)) + rng.normal(0, 20, (400, 1))
    return pd.DataFrame(spectra).add_prefix("band_").assign(target=peak)
