"""Jobs in the sandbox that runs use, with the libraries loaded."""

import sys
import time

import numpy as np
import pandas as pd
import pytest

from prism.sandbox import PRELOAD, Job
from tests.sandbox.jobs import job, make_environment, opened, value_of


def test_a_large_table_goes_in_and_comes_back(sandbox):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": rng.random(300_000), "kind": pd.Series(["a", np.nan, "é"] * 100_000, dtype=object)}
    )
    outcome = sandbox.run(job("print('rows', len(p)); p['x'] *= 2; return p", frame))
    assert outcome.output == "rows 300000\n"
    pd.testing.assert_frame_equal(outcome.value, frame.assign(x=frame.x * 2))


@pytest.mark.parametrize("threads", [2, 1])
def test_threads_govern_openmp_and_blas_and_no_fit_hangs(sandbox, threads):
    body = """
    import lightgbm, numpy, threadpoolctl
    X = numpy.arange(400.0).reshape(200, 2)
    lightgbm.LGBMRegressor(n_estimators=3, verbose=-1).fit(X, X[:, 0])
    pools = threadpoolctl.threadpool_info()
    return sorted({pool["num_threads"] for pool in pools}), sorted({pool["user_api"] for pool in pools})
    """
    assert value_of(sandbox, body, threads=threads) == [[threads], ["blas", "openmp"]]


def test_a_job_changes_nothing_for_the_next(sandbox):
    body = "import numpy; seen = hasattr(numpy, 'mark'); numpy.mark = 1; return seen, numpy.random.rand()"
    first, second = value_of(sandbox, body), value_of(sandbox, body)
    assert not first[0] and not second[0]
    assert first[1] != second[1]


def test_repeated_code_keeps_its_traceback_lines(sandbox):
    outcomes = [sandbox.run(job("return 1 / p", divisor)) for divisor in (1, 1, 0)]
    assert [outcome.status for outcome in outcomes] == ["ok", "ok", "error"]
    assert "return 1 / p" in outcomes[-1].error


def test_what_one_job_pickles_loads_in_another(sandbox):
    save = """
from __future__ import annotations
from dataclasses import dataclass
import cloudpickle

@dataclass
class Fit:
    slope: int

def main(slope):
    return cloudpickle.dumps(Fit(slope))
"""
    saved = sandbox.run(Job(save, 3)).value
    assert value_of(sandbox, "import pickle; return pickle.loads(p).slope", saved) == 3


def test_a_wrapped_memory_error_is_still_one(sandbox):
    body = """
    import numpy
    try:
        numpy.ones(1 << 42)
    except Exception as error:
        raise RuntimeError("the block failed") from error
    """
    assert sandbox.run(job(body)).status == "memory"


@pytest.mark.parametrize(("module", "kept"), [("sklearn.mixture", True), ("this", False)])
def test_only_listed_modules_are_preloaded_once_a_job_has_needed_them(sandbox, module, kept):
    value_of(sandbox, "__import__(p)", module)
    assert value_of(sandbox, "return p in sys.modules", module) is kept


def test_a_library_installed_without_bytecode_gets_it(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    package = make_environment(tmp_path) / "fresh"
    package.mkdir()
    (package / "__init__.py").touch()
    with opened("bubblewrap", python=tmp_path / "bin" / "python", preload=["fresh", "absent"]) as sandbox:
        assert value_of(sandbox, "return 'fresh' in sys.modules")
    assert list(package.glob("__pycache__/*.pyc"))


def test_a_library_that_only_some_jobs_import_gets_bytecode_too(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    package = make_environment(tmp_path) / "catboost"
    package.mkdir()
    (package / "__init__.py").touch()
    with opened("bubblewrap", python=tmp_path / "bin" / "python", preload=PRELOAD) as sandbox:
        assert not value_of(sandbox, "return 'catboost' in sys.modules")
        deadline = time.monotonic() + 60
        while not list(package.glob("__pycache__/*.pyc")):
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_versions_are_those_that_a_job_imports(sandbox):
    versions = sandbox.versions()
    assert versions["scikit-learn"] == value_of(sandbox, "import sklearn; return sklearn.__version__")
    assert "prism-ds-agent" not in versions


def test_joblib_runs_in_parallel_or_falls_back(isolating):
    body = (
        "import joblib; return joblib.Parallel(2, prefer='threads')(joblib.delayed(abs)(i) for i in (-1, -2))"
    )
    assert value_of(isolating, body, threads=2) == [1, 2]


def test_encoding_a_table_imports_nothing_more(sandbox):
    body = """
        from sklearn.compose import make_column_transformer
        from sklearn.preprocessing import StandardScaler
        before = set(sys.modules)
        make_column_transformer((StandardScaler(), ["x"])).fit_transform(p)
        return sorted(set(sys.modules) - before)
    """
    assert value_of(sandbox, body, pd.DataFrame({"x": [1.0, 2.0]})) == []
