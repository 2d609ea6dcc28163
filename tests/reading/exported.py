"""Compare what a script's table code makes of a run's files with what the run itself made."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from prism.data.load import profile_tables, read_sources
from prism.data.outputs import prediction_table
from prism.export.tables import table_code
from prism.run.settings import Settings
from prism.runtime.steps import Training


def dataset(train, test=None, competition=None, **options):
    settings = competition.settings if competition else Settings(**{"target": "y", **options})
    run = SimpleNamespace(settings=settings, valid=None, warn=[].append, note=[].append)
    return profile_tables(run, read_sources(train, test, settings, competition))


def run_code(code):
    namespace = {}
    exec(code, namespace)
    return SimpleNamespace(code=code, **{k: v for k, v in namespace.items() if not k.startswith("_")})


def assert_same_as_run(data, train, test):
    script, results = run_code(table_code(data.schema)), {}
    table, rows = script.read_training(train), script.read_rows(test)
    random = np.random.default_rng(0)
    for target in data.profile.targets:
        (X, y, weight, units), expected = (
            Training(*script.labelled(table, target.name)),
            data.training(target),
        )
        np.testing.assert_array_equal(units, expected.units, strict=True)
        pd.testing.assert_frame_equal(X, expected[0], check_exact=True)
        np.testing.assert_array_equal(y, expected[1], strict=True)
        np.testing.assert_array_equal(weight, expected[2], strict=True)
        shape = (len(rows), len(target.classes)) if target.classes else len(rows)
        results[target.name] = (random.random(shape), random.random(shape))
    pd.testing.assert_frame_equal(script.typed(rows), data.X_new, check_exact=True)
    written = script.prediction_table(rows, results).to_csv(index=False)
    assert written == prediction_table(data.rows, data.schema, results).to_csv(index=False)
    return script
