import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multioutput import MultiOutputClassifier
from sklearn.tree import DecisionTreeRegressor

from prism.data.sources import read_source
from prism.recipes.check import check_recipe
from prism.recipes.model import Reading, as_yaml, parse_recipe, validated
from prism.recipes.script import recipe_script
from prism.run.settings import Settings
from prism.runtime.jobs import run_text
from prism.runtime.recipe import passes
from profilers.errors import InputError
from tests.recipes.clinic import RECIPE, by_scikit_learn, visits

TRAIN, TEST = visits(), visits(40, seed=1)


def carried_out(changes, train=TRAIN, test=TEST, **options):
    recipe = validated({**RECIPE, **changes}, "the recipe")
    plan = check_recipe(recipe, train, Settings(**{"target": recipe.targets, **options}))
    script = run_text(recipe_script(plan.recipe, plan.layout, plan.schema), "pipeline.py")
    return script.fit_table(read_source(train, plan.schema).frame).predict(
        read_source(test, plan.schema).frame
    )


def test_the_seed_and_parameters_reach_the_estimator():
    found = carried_out({"estimator": {"name": "DecisionTreeRegressor", "params": {"max_features": 2}}})
    expected = by_scikit_learn(TRAIN, TEST, DecisionTreeRegressor(max_features=2, random_state=7))
    assert np.array_equal(found.cost, expected)


def test_an_estimator_may_hold_others():
    inner = [["a", {"name": "Ridge"}], ["b", {"name": "Ridge"}]]
    found = carried_out({"estimator": {"name": "VotingRegressor", "params": {"estimators": inner}}})
    assert np.allclose(found.cost, by_scikit_learn(TRAIN, TEST, Ridge()))


def test_several_class_targets_keep_their_spelling():
    train = TRAIN.assign(
        code=np.where(TRAIN.sbp > 140, "007", "010"), dear=np.where(TRAIN.cost > 700, "y", "n")
    )
    found = carried_out({"targets": ["code", "dear"], "estimator": {"name": "LogisticRegression"}}, train)
    expected = by_scikit_learn(train, TEST, MultiOutputClassifier(LogisticRegression()), ["code", "dear"])
    assert found.to_numpy().tolist() == expected.tolist()


def test_sqlite_tables_are_joined(tmp_path):
    with closing(sqlite3.connect(tmp_path / "train.db")) as database:
        TRAIN[["visit", "age", "sbp", "cost"]].to_sql("a", database, index=False)
        TRAIN[["visit", "bmi", "region", "smoker"]][:19:-1].to_sql("b", database, index=False)
    found = carried_out({"join": {"on": ["visit"]}}, tmp_path / "train.db")
    assert np.allclose(found.cost, by_scikit_learn(TRAIN[20:], TEST, Ridge()))


def test_listed_values_count_as_missing():
    found = carried_out({"missing": ["", -1]}, TRAIN.fillna({"bmi": -1}))
    assert np.allclose(found.cost, by_scikit_learn(TRAIN, TEST, Ridge()))


def test_a_hostile_column_name_stays_text():
    name = 'x\'); raise SystemExit #\n"""{0}'
    train, test = (table.rename(columns={"sbp": name}) for table in (TRAIN, TEST))
    changes = {"features": [{"kind": "numeric", "columns": [name]}], "filters": [{"column": name, "min": 0}]}
    assert np.allclose(
        carried_out(changes, train, test).cost, Ridge().fit(train[[name]], train.cost).predict(test[[name]])
    )


@given(st.lists(st.none() | st.integers(-5, 5), min_size=1), st.integers(-5, 5), st.booleans(), st.booleans())
def test_a_filter_judges_known_cells_and_leaves_the_rest_to_its_option(cells, bound, invert, keep):
    found = passes(pd.Series(cells, dtype=float), invert, "keep" if keep else "drop", min=bound)
    assert found.tolist() == [keep if cell is None else (cell >= bound) != invert for cell in cells]


@given(
    st.lists(st.sampled_from(["No", "on", "007", "1e3", "null", "~", "a: b", "1.0", "", 2, 1e-4]) | st.text())
)
def test_a_saved_recipe_reads_back_the_same(values):
    recipe = validated({**RECIPE, "filters": [{"column": "NO", "values": values}]}, "the recipe")
    assert parse_recipe(as_yaml(Reading(recipe, ["two\nlines"])), "the recipe") == recipe


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 2}, "needs a newer PRISM"),
        ({"filter": []}, "filter: Extra inputs"),
        ({"estimator": {"name": "Ridg"}}, "did you mean 'Ridge'"),
        ({"estimator": {"name": "os.system"}}, "has no estimator"),
        ({"estimator": {"name": "PCA"}}, "neither a classifier nor a regressor"),
        ({"estimator": {"name": "Ridge", "params": {"alfa": 1}}}, "has no parameter 'alfa'"),
        ({"features": [{"kind": "numeric", "columns": ["bmii"]}]}, "did you mean 'bmi'"),
        ({"features": [{"kind": "numeric", "columns": ["cost"]}]}, "is a target"),
        ({"features": [{"kind": "numeric", "columns": ["smoker"]}]}, "must be numeric"),
        ({"features": [{"kind": "categorical", "columns": ["smoker"]}]}, "need `encode`"),
        ({"filters": [{"column": "sbp", "min": 900}]}, "the one on 'sbp' removes the most"),
        ({"join": {"on": ["visit"]}}, "not an SQLite file"),
        ({"blocks": [{"stage": "clean", "name": "x", "source": "pass"}]}, "does not define build"),
    ],
)
def test_a_faulty_recipe_is_named_as_such(changes, message):
    with pytest.raises(InputError, match=message):
        carried_out(changes)


def test_the_harness_reference_matches_the_published_outputs(shared):
    import json

    from evaluation.suites.dare_reference import reference_output

    for expected in sorted((shared / "dare-bench-expected" / "if-reference").iterdir())[1::7]:
        folder = shared / "dare-bench" / "databases" / expected.stem
        spec = json.loads((folder / "verify" / "all_metadata.json").read_text(encoding="utf-8"))["question"]
        found = pd.read_csv(reference_output(folder / "source", spec))
        pd.testing.assert_frame_equal(found, pd.read_csv(expected))
