"""A result in a notebook: the caller's index, out-of-fold predictions and reasons."""

import inspect
import pickle
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import r2_score, roc_auc_score
from typer.testing import CliRunner

import prism
from prism.cli.main import app
from prism.ensemble.reasons import shapley_values
from prism.run.settings import Settings
from tests.decisions.customers import QUICK, customers

TRAIN, NEW = customers(700).drop(columns="spend"), customers(40, seed=1).drop(columns="spend")
TRAIN.loc[TRAIN.index[:3], "status"] = None


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    only = ["lightgbm", "regularised-linear", "class-prior-exponent"]
    return prism.solve(TRAIN, "status", NEW, only=only, trials=2, out=tmp_path_factory.mktemp("run"), **QUICK)


def test_solve_names_every_setting():
    assert set(inspect.signature(prism.solve).parameters) == {
        "train",
        "test",
        *(f.name for f in fields(Settings)),
    }


def test_everything_comes_back_on_the_callers_index_from_one_sandbox(result):
    pd.testing.assert_frame_equal(result.predict(NEW), result.predictions)
    (sandbox,) = result._deployment.sandboxes.values()
    proba = result.predict_proba(NEW)
    assert proba.index.equals(NEW.index) and result.predictions.index.equals(NEW.index)
    assert list(proba) == ["left", "stayed"] and np.allclose(proba.sum(axis=1), 1)
    assert result._deployment.open() is sandbox
    assert pickle.loads(pickle.dumps(result)).scores == result.scores


def test_out_of_fold_predictions_line_up_with_the_training_rows(result):
    oof, known = result.oof, TRAIN.status.notna()
    assert oof.index.equals(TRAIN.index) and oof.status.notna().equals(known)
    assert 0.8 < roc_auc_score(TRAIN.status[known] == "left", oof.status_left[known]) < 0.95
    assert (oof.status == TRAIN.status)[known].mean() > 0.75


def test_out_of_fold_predictions_of_rows_that_were_put_in_time_order(tmp_path):
    days = pd.to_timedelta(np.random.default_rng(0).integers(200, size=500), "D")
    table = customers(500).assign(day=pd.Timestamp("2024-01-01") + days)
    options = {"time": "day", "task": "regression", "validation": "time", "trials": 1}
    oof = prism.solve(table, "spend", out=tmp_path, **options, **QUICK).oof.spend
    assert oof.index.equals(table.index) and table.day[oof.isna()].max() <= table.day[oof.notna()].min()
    assert r2_score(table.spend[oof.notna()], oof.dropna()) > 0.7


def test_the_leaderboard_the_importance_and_the_display(result):
    board = result.leaderboard
    assert board.score.is_monotonic_decreasing and board.weight.sum() == pytest.approx(1, abs=0.01)
    assert result.importance.column[0] == "calls"
    assert "regularised-linear" in result._repr_html_()


def test_reasons_add_up_and_find_the_planted_cause(result, tmp_path):
    rows = NEW.assign(calls=[8] + [2] * 39)
    reasons = result.explain(rows)
    assert reasons.index.equals(rows.index) and list(reasons) == [
        "(base)",
        "calls",
        "tenure",
        "plan",
        "noise",
    ]
    np.testing.assert_allclose(reasons.sum(axis=1), result.predict_proba(rows)["left"], atol=1e-9)
    assert reasons.calls.iloc[0] > 0.5 and reasons.noise.abs().max() < 0.06
    assert reasons["(base)"].iloc[0] == pytest.approx((TRAIN.status == "left").mean(), abs=0.1)

    rows[:3].to_csv(tmp_path / "new.csv", index=False)
    words = ["predict", result.out, tmp_path / "new.csv", "--out", tmp_path / "out.csv", "--explain"]
    assert CliRunner().invoke(app, list(map(str, words))).exit_code == 0
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "out.csv").filter(like="reason_"), reasons[:3], atol=1e-9
    )


@given(st.integers(0, 10_000), st.integers(1, 9))
def test_reasons_are_exact_for_sums_and_add_up_for_anything(seed, paths):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.choice([0, 1, 2.5, np.nan], (paths + 6, 4)), columns=list("abcd"))
    rows, background = table[:6], table[6:]

    def predict(X):
        a, b, c, _ = X.fillna(-1).to_numpy().T
        return np.c_[3 * a + b**2, np.sin(a * b * c)]

    outputs = np.arange(6) % 2
    base, parts = shapley_values(predict, rows, background, outputs)
    np.testing.assert_allclose(base + parts.sum(axis=1), predict(rows)[np.arange(6), outputs], atol=1e-9)
    np.testing.assert_allclose(
        parts[::2, 0], 3 * (rows.a.fillna(-1) - background.a.fillna(-1).mean())[::2], atol=1e-9
    )
    assert not parts[:, 3].any()
