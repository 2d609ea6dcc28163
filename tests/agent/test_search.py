"""Bundles, the tuner, stacking, bagging, the quick baseline and a longer budget, each through a real run."""

import json
import runpy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import prism
from prism.authors import strategies
from prism.authors.base import Author, Offer
from prism.authors.skills import skill_block
from prism.authors.tuner import Tuner, distribution, rounded
from prism.export.in_process import InProcess
from prism.export.solution import Solution
from prism.run.budget import Budget
from prism.run.policy import Policy
from prism.trials.journal import Proposal
from prism.trials.pipeline import Block, Pipeline
from prism.validation.sizing import size_search
from skills_kb import Library
from tests.agent.parts import houses

pytestmark = pytest.mark.usefixtures("quick_starts")

QUIET = {"target": "y", "quiet": True, "metric": "rmse"}
HALF = """
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline

def build(ctx):
    model = LogisticRegression() if ctx["n_classes"] else LinearRegression()
    return make_pipeline(make_column_transformer(("passthrough", ["{}"])), model)
"""


def record(folder):
    return json.loads((folder / "run.json").read_text())


def names(found, trial):
    return {found["blocks"][key]["name"] for key in trial["blocks"]}


def test_bundles_are_tried_whole_and_those_that_pay_are_merged(tmp_path):
    rng = np.random.default_rng(0)
    role, office = rng.integers(0, 14, (2, 1600))
    latitude, longitude = rng.uniform(40, 41, 1600), rng.uniform(-4, -3, 1600)
    y = rng.normal(0, 1, (14, 14))[role, office] + 2 * np.sin(14 * (latitude + longitude))
    table = pd.DataFrame({"latitude": latitude, "longitude": longitude, "y": rng.normal(y, 0.1)})
    table = table.assign(role=[f"r{n}" for n in role], office=[f"o{n}" for n in office])
    bundles = [{"category-crosses", "wide-linear-score"}, {"nearby-places", "rotate-coordinates"}]
    only = ["regularised-linear", *sorted(bundles[0] | bundles[1])]
    prism.solve(table, **QUIET, only=only, trials=4, budget=900, out=tmp_path)
    found = record(tmp_path)
    tried = [trial for trial in found["trials"] if trial["action"] == "bundle"]
    assert all(any(set(trial["skills"]) == bundle for trial in tried[:2]) for bundle in bundles)
    assert names(found, tried[2]) == set(only)
    assert tried[2]["kept"] and tried[2]["score"] < 0.8 * min(trial["score"] for trial in tried[:2])


def test_the_tuner_stays_in_the_declared_space_and_repeats_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(Policy, "tuning_patience", lambda *_: 9)
    table, tuned = houses(320).rename(columns={"price": "y"})[["area", "y"]], []
    for folder in (tmp_path / "a", tmp_path / "b"):
        prism.solve(table, **QUIET, only=["extra-trees"], trials=4, budget=900, out=folder)
        found = record(folder)
        own = [trial for trial in found["trials"] if trial["author"] == Tuner.name]
        tuned.append([found["blocks"][trial["block"]]["params"] for trial in own])
    space = Library.load().get("extra-trees").space
    assert len(tuned[0]) >= 2 and tuned[0] == tuned[1]
    assert all(low <= params[name] <= high for params in tuned[0] for name, (low, high) in space.items())


@given(st.floats(1e-6, 1e3), st.floats(1.001, 1e3), st.floats(0, 1))
def test_a_rounded_setting_is_still_in_its_range(low, factor, place):
    within = distribution([low, low * factor])
    assert within.low <= rounded(low + place * (within.high - low), within) <= within.high


def test_a_range_is_told_from_a_choice():
    assert distribution([False, True]).choices == (False, True)
    assert distribution([1, 2, 4]).choices == (1, 2, 4)
    assert distribution([4, 64]).log and not distribution([0.0, 9.0]).log


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    """A run against the clock, which ends long before its budget does."""
    folder, table = tmp_path_factory.mktemp("timed"), houses(380).rename(columns={"price": "y"})
    table[:320].to_csv(folder / "train.csv", index=False)
    table[320:].drop(columns="y").to_csv(folder / "test.csv", index=False)
    options = {**QUIET, "test": folder / "test.csv", "only": ["extra-trees"], "id": "id"}
    prism.solve(folder / "train.csv", **options, budget=120, out=folder / "run")
    return folder, options


def test_time_left_over_goes_to_bagging_and_the_script_does_the_same(timed):
    folder, _ = timed
    found, script = record(folder / "run"), runpy.run_path(str(folder / "run" / "pipeline.py"))
    assert not found["cut_short"]
    assert found["targets"][0]["members"][0]["fits"] == Policy().most_fits(120)
    models = script["fit"](str(folder / "train.csv"))
    again = script["predict"](models, str(folder / "test.csv"))
    assert np.allclose(again["y"], pd.read_csv(folder / "run" / "prediction.csv")["y"])
    first = getattr(models["y"], "members", [models["y"]])[0]
    bag = first if hasattr(first, "models") else first.model
    assert len({getattr(fit, "model", fit).block[-1].random_state for fit in bag.models}) == len(bag.models)


def test_a_larger_budget_goes_on_from_a_finished_run(timed):
    folder, options = timed
    before = record(folder / "run")
    prism.solve(folder / "train.csv", **options, budget=120, out=folder / "run", resume=True)
    assert record(folder / "run") == before
    prism.solve(folder / "train.csv", **options, budget=900, out=folder / "run", resume=True)
    after = record(folder / "run")
    searched = [(t["id"], t["seconds"]) for t in before["trials"] if t["stage"] != "postprocess"]
    assert [(t["id"], t["seconds"]) for t in after["trials"]][: len(searched)] == searched
    assert (after["status"], after["settings"]["budget"]) == ("done", 900)
    assert after["targets"][0]["members"][0]["fits"] == Policy().most_fits(900)


def test_a_quick_model_comes_first_where_boosting_would_not_end(tmp_path):
    rng, y = np.random.default_rng(0), np.tile(np.arange(900), 4)
    table = pd.DataFrame(rng.normal(size=(900, 12))[y] + rng.normal(0, 0.3, (len(y), 12))).add_prefix("x")
    table["y"] = [f"c{n}" for n in y]
    options = {"target": "y", "task": "classification", "quiet": True, "exclude": ["expected-f1-thresholds"]}
    result = prism.solve(table[:-300], test=table[-300:], **options, trials=1, budget=60, out=tmp_path)
    assert record(tmp_path)["trials"][0]["label"] == "quick-linear"
    assert np.mean(result.predictions["y"] == table["y"][-300:]) > 0.8


def test_the_few_columns_that_matter_are_found_among_thousands(tmp_path):
    X = np.random.default_rng(0).normal(size=(400, 3000))
    table = pd.DataFrame((100 * X).astype(int)).add_prefix("x").assign(y=X[:, 5:8].sum(axis=1) > 0)
    table[:200].to_csv(tmp_path / "train.csv", index=False)
    table[200:].drop(columns="y").to_csv(tmp_path / "test.csv", index=False)
    options = {"target": "y", "test": tmp_path / "test.csv", "quiet": True, "only": ["quick-linear"]}
    result = prism.solve(tmp_path / "train.csv", **options, trials=1, budget=120, out=tmp_path / "run")
    assert np.mean(result.predictions["y"].astype(str) == table["y"][200:].astype(str).to_numpy()) > 0.85


def test_each_of_many_targets_is_learned_from_every_row(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2300, 8))).add_prefix("x")
    Y = pd.DataFrame({f"y{n}": X[f"x{n}"] + X[f"x{n + 1}"] * X[f"x{n + 2}"] for n in range(3)})
    Y += rng.normal(0, 0.2, Y.shape)
    # Each target's share is as small as one of fifty in half a minute.
    assert size_search(2000, 15, 0, 30 / 50, 2, speed=2).rows == 2000
    result = prism.solve(X.join(Y)[:2000], target=list(Y), test=X[2000:], trials=1, quiet=True, out=tmp_path)
    assert all(np.corrcoef(result.predictions[name], Y[name][2000:])[0, 1] > 0.9 for name in Y)


def test_time_is_kept_back_for_a_slow_record(monkeypatch):
    budget, clock = Budget(60, started=0.0), iter([10.0, 11.0, 20.0, 20.001])
    usual = budget.deadline
    monkeypatch.setattr("prism.run.budget.time", SimpleNamespace(monotonic=lambda: next(clock)))
    for _ in range(2):
        with budget.rehearsal():
            pass
        assert 45 <= budget.deadline < usual - 3


def test_repeated_rows_are_looked_up_before_a_block_replaces_their_columns():
    crosses, lookup = (
        skill_block(Library.load().get(n)) for n in ("category-crosses", "duplicate-row-lookup")
    )
    assert Pipeline().with_block(crosses).with_block(lookup).blocks == (lookup, crosses)


@given(st.floats(5, 5000), st.lists(st.floats(0, 1e4), min_size=1, max_size=4))
def test_the_search_for_a_bagged_table_gets_half_of_the_budget(seconds, fits):
    budget = Budget(seconds, started=0.0)
    assert budget.search_deadline(fits, bags=True) >= budget.deadline - seconds / 2


def test_small_tables_get_no_long_shots_and_more_time_gets_more():
    policy = replace(Policy(), rows_to_show_small_gains=1000)
    assert policy.tuning_patience(60, 300) == 0 < policy.tuning_patience(60, 5000)
    assert policy.worthwhile_chance(300, 9000) < policy.worthwhile_chance(60, 9000)
    assert policy.worthwhile_chance(60, 9000) < policy.worthwhile_chance(60, 900)


@pytest.mark.parametrize("classes", [False, True])
def test_members_that_each_know_a_part_are_stacked(classes, tmp_path, monkeypatch):
    """Their mean has only half of each part, whatever its weights."""

    class Halves(Author):
        name = "halves"

        def __init__(self, workshop):
            pass

        def refine(self, view):
            blocks = [Block("model", name, HALF.format(name), author=self.name) for name in "ab"]
            return (
                None if view.trials else Offer("model", [Proposal(Pipeline((b,)), "add", b) for b in blocks])
            )

    monkeypatch.setattr(strategies, "AUTHORS", [Halves])
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=3400), "b": rng.normal(size=3400)})
    odds = 2 * table.a + 2 * table.b
    table["y"] = (odds + rng.logistic(size=3400) > 0).astype(int) if classes else 50 + odds
    options = {"target": "y", "metric": "log_loss" if classes else "rmse", "trials": 2, "budget": 900}
    result = prism.solve(table[:3200], test=table[3200:], **options, quiet=True, out=tmp_path)
    assert min(record(tmp_path)["targets"][0]["stack"]["slopes"]) > 0.9
    assert "Stack(" in (tmp_path / "pipeline.py").read_text()
    found = (result.predict_proba if classes else result.predict)(table[3200:]).iloc[:, -1]
    assert np.allclose(found, 1 / (1 + np.exp(-odds[3200:])) if classes else table.y[3200:], atol=0.15)
    solution = Solution.from_record(record(tmp_path))
    fits = [
        (tmp_path / "fit" / member["fit"]).read_bytes()
        for member in record(tmp_path)["targets"][0]["members"]
    ]
    here = InProcess(solution, {"y": fits}).values("y", table[3200:][["a", "b"]].reset_index(drop=True))[0]
    assert np.allclose(here[:, -1] if classes else here, found, atol=0.05)
