"""Longer adverts draw more interest, and shouted ones less."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"
TEXT = ["advert"]


def table(rng: np.random.Generator) -> pd.DataFrame:
    words, shouted = rng.integers(3, 40, 400), rng.random(400) < 0.3
    advert = [" ".join(rng.choice(["flat", "bright", "near", "park"], n)) for n in words]
    advert = np.where(shouted, np.char.upper(advert), advert)
    return pd.DataFrame(
        {"advert": advert, "rent": rng.normal(size=400), "target": rng.normal(words / 10 - 2 * shouted, 0.3)}
    )
