"""Tables on which shuffled folds mislead."""

import numpy as np
import pandas as pd


def orders(days=300, seed=7):
    """Ten orders a day, and each day has an effect of its own."""
    rng, day = np.random.default_rng(seed), np.repeat(np.arange(days), 10)
    x = rng.normal(size=len(day))
    dates = (pd.Timestamp("2023-01-01") + pd.to_timedelta(day, "D")).strftime("%Y-%m-%d")
    y = x + rng.normal(size=days)[day] + rng.normal(0, 0.2, len(day))
    return pd.DataFrame({"order_date": dates, "x": x, "y": y}), day


def customers(count=450, seed=7):
    """Ten rows a customer, who is known only by repeated attributes, and has a leaning of their own."""
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(count), 10)
    table = pd.DataFrame(rng.normal(size=(count, 3))[who].round(3), columns=["age", "income", "tenure"])
    table["basket"] = rng.normal(size=len(who)).round(3)
    leaning = 0.6 * table["age"] + 0.5 * table["basket"] + 2 * rng.normal(size=count)[who]
    return table.assign(y=np.where(leaning > 0, "churn", "stay")), who
