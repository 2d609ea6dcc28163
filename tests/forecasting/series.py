"""Small series, and a run up to its task: the real reading and profiling, with no sandbox."""

import numpy as np
import pandas as pd

from prism.authors.skills import skill_block
from prism.runtime.checks import checked_chain
from prism.runtime.jobs import load_blocks
from prism.runtime.steps import Training
from prism.trials.jobs import shipped
from tests.reading.intake import take_in


def shops(days=200, names=("007", "B"), seed=0, layout="%Y-%m-%d"):
    """Growing sales with a weekend peak, one series for each name."""
    rng, dates = np.random.default_rng(seed), pd.date_range("2022-01-03", periods=days)
    shape = 100 + 0.2 * np.arange(days) + 20 * (dates.day_of_week > 4)
    parts = [
        pd.DataFrame(
            {"date": dates.strftime(layout), "shop": name, "sales": size * (shape + rng.normal(0, 2, days))}
        )
        for size, name in enumerate(names, 1)
    ]
    return pd.concat(parts, ignore_index=True)


def intake(folder, train, test=None, target="sales", **options):
    """Through files, since that is where spellings are lost."""
    train.to_csv(folder / "train.csv", index=False)
    if test is not None:
        test.to_csv(folder / "test.csv", index=False)
    options.setdefault("task", "forecasting")
    return take_in(
        folder, folder / "train.csv", None if test is None else folder / "test.csv", target=target, **options
    )


def fitted_chain(library, task, data, *names):
    ctx = {**task.ctx, "threads": 1}
    chain = checked_chain(load_blocks(shipped(skill_block(library.get(name)) for name in names)), ctx)
    chain.fit(Training(*data), ctx)
    return chain


def forecast(library, found, name=None):
    """What one skill, by default the baseline, predicts for the rows asked for."""
    task = found.task
    name = name or library.baseline(task.shape).name
    return fitted_chain(library, task, found.data.training(task.target), name).predict(found.data.X_new)
