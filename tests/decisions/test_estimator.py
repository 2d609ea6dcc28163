"""The scikit-learn estimators, and the worked example that deploys one."""

import io
import os
import pickle
import re
import runpy
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

import prism
from prism.predict import Deployment
from tests.decisions.customers import QUICK, customers

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "churn.py"))
NEW = EXAMPLE["customers"](50, seed=3).drop(columns="churned")
ONE_TRIAL = {"trials": 1, "only": "lightgbm", **QUICK}
# MLflow is given the requirements, or it would look them up.
FRESH_PROCESS = """
import pickle, sys
import numpy as np, pandas as pd

model, rows = pickle.load(open("churn.pkl", "rb")), pd.read_parquet("rows.parquet")
pickled = model.predict_proba(rows)
assert not {"langgraph", "chromadb", "torch"} & set(sys.modules)

import mlflow

trusted = ["prism.estimator.PrismClassifier"]
mlflow.sklearn.save_model(model, "mlflow", pip_requirements=["prism-ds-agent"], skops_trusted_types=trusted)
np.savez(
    "found.npz",
    pickled=pickled,
    stored=mlflow.sklearn.load_model("mlflow").predict_proba(rows),
    served=mlflow.pyfunc.load_model("mlflow").predict(rows).astype(str),
)
"""

EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": "Folds are made of rows, so a row of weight 2 is in one "
    "fold, while its two copies may be in two.",
}
# Every fit is a whole run, so the other checks take minutes. PRISM_TEST_SLOW=1 runs them all.
QUICK_CHECKS = (
    *("check_estimator_cloneable", "check_estimator_repr", "check_estimators_unfitted", "check_mixin_order"),
    *("check_no_attributes_set_in_init", "check_do_not_raise_errors_in_init_or_set_params"),
    *("check_valid_tag_types", "check_parameters_default_constructible", "check_get_params_invariance"),
    *("check_set_params", "check_complex_data", "check_estimators_empty_data_messages", "check_fit1d"),
    *("check_requires_y_none", "check_supervised_y_no_nan", "check_estimator_sparse_tag"),
    "check_n_features_in_after_fitting",
)


def chosen_checks():
    for kind in (prism.PrismClassifier, prism.PrismRegressor):
        options = {"expected_failed_checks": EXCEPTIONS, "mark": "xfail"}
        for found in estimator_checks_generator(kind(**ONE_TRIAL), **options):
            check = found.values[1] if hasattr(found, "marks") else found[1]
            if os.environ.get("PRISM_TEST_SLOW") or check.func.__name__ in QUICK_CHECKS:
                yield found


@pytest.mark.filterwarnings("ignore:Only .* rows to learn")
@pytest.mark.parametrize(
    ("estimator", "check"), list(chosen_checks()), ids=lambda v: getattr(v, "func", type(v)).__name__
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    with redirect_stdout(io.StringIO()) as printed:
        EXAMPLE["main"](folder)
    return folder, printed.getvalue(), pickle.loads((folder / "churn.pkl").read_bytes())


def test_the_example_goes_from_a_table_to_a_threshold_reasons_and_a_deployed_model(example):
    _, printed, _ = example
    expected, found = map(int, re.findall(r"precision (\d+)%", printed))
    assert expected >= 70 and found == pytest.approx(expected, abs=8)
    assert re.search(r"\(base\) +support_calls .* risk", printed)
    assert float(re.search(r"gives a risk of (\d\.\d+)", printed)[1]) > 0.8


def test_a_fresh_process_and_mlflow_predict_as_the_run_does(example):
    folder, _, model = example
    NEW.to_parquet(folder / "rows.parquet")
    offline = {**os.environ, "MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
    subprocess.run([sys.executable, "-c", FRESH_PROCESS], cwd=folder, env=offline, check=True)
    found, expected = np.load(folder / "found.npz"), prism.Result(folder / "run").predict(NEW)
    for name in ("pickled", "stored"):
        np.testing.assert_allclose(found[name], expected[["churned_no", "churned_yes"]], atol=1e-12)
    assert found["served"].tolist() == expected.churned.tolist()
    assert not model._deployment.sandboxes
    assert "pretrained-tabular-model" in model.record_["settings"]["exclude"]


def test_a_row_is_predicted_alike_alone_in_a_batch_and_from_polars(example):
    *_, model = example
    proba = model.predict_proba(NEW)
    np.testing.assert_array_equal(model.predict_proba(pl.from_pandas(NEW)), proba)
    np.testing.assert_allclose(model.predict_proba(NEW[7:8]), proba[7:8], atol=1e-12)
    np.testing.assert_allclose(model.explain(NEW[:4]).sum(axis=1), proba[:4, 1], atol=1e-9)
    with pytest.raises(ValueError, match="region"):
        model.predict(NEW.drop(columns="region"))


def test_code_that_is_not_built_in_stays_in_the_sandbox_unless_allowed(example):
    saved = pickle.loads(pickle.dumps(example[2]._saved))
    assert Deployment(saved, in_process=True).in_process
    for block in saved["record"]["blocks"].values():
        block["author"] = "llm"
    assert not Deployment(saved, in_process=True).in_process
    assert Deployment(saved, in_process=True, allow_unisolated=True).in_process


def test_a_regressor_works_on_arrays_in_a_pipeline_under_cross_validation():
    table = customers(400)
    pipeline = make_pipeline(StandardScaler(), prism.PrismRegressor(**ONE_TRIAL))
    scores = cross_val_score(pipeline, table[["tenure", "calls"]].to_numpy(), table.spend.to_numpy(), cv=2)
    assert scores.min() > 0.8


@pytest.mark.filterwarnings("ignore:Suspected leak")
def test_classes_keep_their_type_and_their_order():
    table = customers(200)
    X, y = (
        table[["calls", "noise"]],
        pd.cut(table.calls, [-1, 1, 2, 99], labels=False).map({0: 10, 1: 9, 2: -1}),
    )
    model = prism.PrismClassifier(**ONE_TRIAL).fit(X, y)
    assert model.classes_.tolist() == [-1, 9, 10] and model.score(X, y) == 1
    np.testing.assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], y)
