"""Tables, problems and runs for the agent's tests."""

import subprocess
import sys

import numpy as np
import pandas as pd

from prism.agent.tasks import make_tasks
from prism.data.load import profile_tables, read_tables
from prism.run.budget import Budget
from prism.run.context import RunContext
from prism.run.progress import Progress
from prism.run.settings import Settings

PRISM = [sys.executable, "-m", "prism"]


def houses(rows=300, seed=0):
    """A skewed price and an imbalanced label, from numbers, a category and a date."""
    rng = np.random.default_rng(seed)
    area, town = rng.uniform(30, 200, rows).round(1), rng.choice(["Ely", "Rye", 'St "Ives"'], rows)
    price = np.exp(area / 60 + (town == "Ely") + rng.normal(0, 0.1, rows)).round(2)
    return pd.DataFrame(
        {
            "id": [f"{seed}{n:04d}" for n in range(rows)],
            "area": np.where(rng.random(rows) < 0.05, np.nan, area),
            "town": town,
            "listed": (pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=rows), "D")),
            "price": price,
            "sold": np.where(area + rng.normal(0, 10, rows) > 160, "yes", "no"),
        }
    )


def prism(*arguments, **options):
    return subprocess.run([*PRISM, *map(str, arguments)], capture_output=True, text=True, **options)


def open_run(table, target, sandbox, folder, test=None, **options):
    settings = Settings(target=target, quiet=True, budget=600, **options)
    budget = Budget(settings.seconds, planned=settings.trials is not None)
    return RunContext(settings, table, test, folder, budget, Progress(budget, True), sandbox, 1)


def open_task(table, target, sandbox, folder, test=None, **options):
    run = open_run(table, target, sandbox, folder, test, **options)
    return run, make_tasks(run, profile_tables(run, read_tables(run)), run.settings.seconds, 1)[0]
