import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import prism
from profilers.errors import InputError
from tests.llm.server import ScriptedServer, error, fenced
from tests.recipes.clinic import RECIPE, by_scikit_learn, instructions, visits

pytestmark = pytest.mark.usefixtures("quick_starts")

TRAIN, TEST = visits(), visits(40, seed=1)
LOG_TARGET = """\
# stage: target
# name: log-cost
import numpy as np

class Step:
    def fit_transform(self, X, y):
        return np.log(y)

    def inverse_transform(self, X, predictions):
        return np.exp(predictions)

def build(ctx):
    return Step()
"""
RATIO = """\
# stage: features
# name: ratio
class Step:
    def fit_transform(self, X, y):
        return self.transform(X)

    def transform(self, X):
        return X.assign(ratio=X["sbp"] / X["pm25"].add(1))

def build(ctx):
    return Step()
"""


def solve(clinic, text=None, target="cost", **options):
    if text is not None:
        (clinic / "todo.txt").write_text(text, encoding="utf-8")
        options["instructions"] = clinic / "todo.txt"
    options = {"id": "visit", "describe": clinic / "about.txt", "out": clinic / "out", **options}
    return prism.solve(clinic / "train.csv", target, clinic / "test.csv", quiet=True, threads=1, **options)


def reply(recipe=RECIPE, *blocks, unsure=()):
    return "\n".join(
        [f"```json\n{json.dumps({'recipe': recipe, 'unsure': unsure})}\n```", *map(fenced, blocks)]
    )


def test_instructions_are_carried_out_and_can_be_repeated_in_three_ways(clinic):
    result = solve(clinic, instructions())
    expected = by_scikit_learn(TRAIN, TEST, Ridge())
    assert np.allclose(result.predictions.cost, expected, rtol=1e-12)
    assert result.predictions.visit.tolist() == TEST.visit.tolist()
    assert result.score > 0.9
    assert (result.record["kind"], result.record["recipe"]["reader"]) == ("recipe", "offline")
    assert "one_hot" in (result.out / "report.html").read_text(encoding="utf-8")

    script = result.out / "pipeline.py"
    assert "prism" not in script.read_text(encoding="utf-8")
    subprocess.run([sys.executable, script, "train.csv", "test.csv", "again.csv"], cwd=clinic, check=True)
    assert (clinic / "again.csv").read_bytes() == (result.out / "prediction.csv").read_bytes()

    again = solve(clinic, recipe=result.out / "recipe.yaml", out=clinic / "second", save_fit=False)
    assert (again.out / "prediction.csv").read_bytes() == (result.out / "prediction.csv").read_bytes()
    assert np.allclose(again.predict(TEST).cost, expected)

    (clinic / "train.csv").unlink()
    assert np.allclose(result.predict(TEST).cost, expected)


def test_a_doubt_stops_the_run_and_leaves_a_draft(clinic):
    text = instructions(extra="Take the log of the target.")
    with pytest.raises(InputError, match=r"(?s)Take the log.*--recipe"):
        solve(clinic, text)
    draft = clinic / "out" / "recipe.draft.yaml"
    assert list(draft.parent.iterdir()) == [draft]
    assert draft.read_text(encoding="utf-8").startswith("# UNSURE: “Take the log")

    draft.write_text("my edits", encoding="utf-8")
    with pytest.raises(InputError, match=r"recipe\.draft-2\.yaml"):
        solve(clinic, text)
    assert draft.read_text(encoding="utf-8") == "my edits"

    assert "Take the log" in solve(clinic, text, unattended=True).record["warnings"][0]


def test_probabilities_are_written_and_scored(clinic):
    recipe = {**RECIPE, "targets": ["dear"], "estimator": {"name": "LogisticRegression"}}
    (clinic / "recipe.json").write_text(json.dumps(recipe))
    train = TRAIN.assign(dear=np.where(TRAIN.cost > 700, "yes", "no"))
    train.to_csv(clinic / "train.csv", index=False)
    result = solve(clinic, target="dear", recipe=clinic / "recipe.json", proba=True, metric="roc_auc")
    assert (
        result.predictions.dear.tolist()
        == by_scikit_learn(train, TEST, LogisticRegression(), "dear").tolist()
    )
    assert np.allclose(result.predictions.dear_no + result.predictions.dear_yes, 1)
    assert result.score > 0.9


def test_a_recipe_that_cannot_be_fitted_says_why_and_spares_earlier_results(clinic):
    recipe = {**RECIPE, "features": [{"kind": "numeric", "columns": ["bmi"]}]}
    (clinic / "recipe.json").write_text(json.dumps(recipe))
    (clinic / "out").mkdir()
    (clinic / "out" / "prediction.csv").write_text("earlier")
    with pytest.raises(InputError, match="contains NaN"):
        solve(clinic, recipe=clinic / "recipe.json", overwrite=True)
    assert (clinic / "out" / "prediction.csv").read_text() == "earlier"


def test_the_embedder_settles_a_description_that_shares_no_word_with_its_column(clinic, monkeypatch):
    monkeypatch.delenv("PRISM_EMBEDDER")
    text = "Numeric features: sbp, the fine dust and how old the person is. Impute the mean. Fit a Ridge."
    with pytest.raises(InputError, match="how old"), monkeypatch.context() as patch:
        patch.setenv("PRISM_EMBEDDER", "none")
        solve(clinic, text)
    result = solve(clinic, text, unattended=True, budget=1200)
    if any("embedder" in note for note in result.record["notes"]):
        pytest.skip("the embedder cannot be downloaded here")
    assert result.record["layout"]["numeric"] == ["sbp", "pm25", "age"]


def test_an_llm_pins_blocks_and_repairs_them(clinic, monkeypatch):
    recipe = {"features": [{"kind": "numeric", "columns": ["ratio", "sbp"]}], "estimator": {"name": "Ridge"}}
    broken = RATIO.replace('X["sbp"]', 'X["sbp"].astype(str).map(lambda cell: int("secret-" + cell))')
    with ScriptedServer([reply(recipe, broken, LOG_TARGET), reply(recipe, RATIO, LOG_TARGET)]) as server:
        server.use(monkeypatch)
        text = "Fit Ridge to the log of cost, on sbp / (pm25 + 1) and sbp."
        result = solve(clinic, text, model="scripted", no_values=True, allow_unisolated=True)
    first, second = server.requests
    assert text in first.last and "Systolic" in first.last and "ValueError" in second.last
    assert "North" not in second.text and f"secret-{TRAIN.sbp[0]}" not in second.last

    def inputs(table):
        return np.column_stack([table.sbp / (table.pm25 + 1), table.sbp])

    expected = np.exp(Ridge().fit(inputs(TRAIN), np.log(TRAIN.cost)).predict(inputs(TEST)))
    assert np.allclose(result.predictions.cost, expected)
    assert np.allclose(result.predict(TEST).cost, expected)
    assert result.record["llm"]["failure"] is None
    assert "np.log(y)" in (result.out / "recipe.yaml").read_text(encoding="utf-8")
    command = [sys.executable, result.out / "pipeline.py", "train.csv", "test.csv", "again.csv"]
    subprocess.run(command, cwd=clinic, check=True)
    assert np.allclose(pd.read_csv(clinic / "again.csv").cost, expected)


def test_an_unsure_llm_stops_the_run(clinic, monkeypatch):
    with ScriptedServer([reply(unsure=["'recent' names no date"])]) as server:
        server.use(monkeypatch)
        with pytest.raises(InputError, match="'recent' names no date"):
            solve(clinic, "Use recent rows.", model="scripted")
    assert not (clinic / "out" / "prediction.csv").exists()


@pytest.mark.parametrize("script", [[error(400)], ["No.", reply({**RECIPE, "estimator": {"name": "Magic"}})]])
def test_the_offline_reader_takes_over_from_a_failing_llm(clinic, monkeypatch, script):
    with ScriptedServer(script) as server:
        server.use(monkeypatch)
        result = solve(clinic, instructions(), model="scripted")
    assert len(server.requests) == len(script)
    assert result.record["llm"]["failure"] and "offline reader was used" in result.record["warnings"][0]
    assert np.allclose(result.predictions.cost, by_scikit_learn(TRAIN, TEST, Ridge()))
