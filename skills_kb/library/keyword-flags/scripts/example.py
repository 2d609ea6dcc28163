"""The word "broken" takes most of an item's value away."""

import numpy as np
import pandas as pd

TASK = "regression"
METRIC = "rmse"
MODEL = "trees"
TEXT = ["advert"]
WORDS = [a + b + c for a in "bdfgklmnpr" for b in "aeiou" for c in "dgklmnprst"]


def table(rng: np.random.Generator) -> pd.DataFrame:
    broken, new_price = rng.random(400) < 0.3, rng.uniform(5, 10, 400)
    advert = [" ".join(WORDS[k] for k in rng.integers(0, 200, 8)) + " broken" * int(b) for b in broken]
    return pd.DataFrame(
        {"advert": advert, "new_price": new_price, "target": rng.normal(new_price * (1 - 0.8 * broken), 0.2)}
    )
