"""A run up to its first, trivial prediction: the real reading, profiling and writing, with no fitting."""

from pathlib import Path
from types import SimpleNamespace

import pandas as pd

from prism.clock import Clock
from prism.context import RunContext
from prism.delivery import Delivery
from prism.intake import load
from prism.kaggle import open_folder
from prism.progress import Progress
from prism.settings import Settings


def as_text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def take_in(out, train, test=None, **options):
    settings, clock, found = Settings(**options), Clock(60), None
    if isinstance(train, Path) and train.is_dir():
        found = open_folder(train, test, settings)
        train, test, settings = found.train, found.test, found.settings
    run = RunContext(settings, train, test, out, clock, Progress(clock, quiet=True), None, 1)
    if found:
        run.submission, run.notes = found.submission, found.notes
    data = load(run, 60, 1)
    Delivery(run, data).write()
    return SimpleNamespace(
        data=data,
        settings=settings,
        problem=data.problems[0],
        notes=" ".join(run.notes),
        warnings=" ".join(run.warnings),
        prediction=None if test is None else as_text(out / "prediction.csv"),
    )
