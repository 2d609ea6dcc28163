"""Whole runs, whose estimates must come true."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import prism as api
from prism.authors import strategies
from prism.authors.base import Author, Offer
from prism.ensemble.members import blend
from prism.ensemble.optimism import optimism
from prism.ensemble.wild import Behaviour, wildest
from prism.trials.journal import Proposal, Trial
from prism.trials.pipeline import Block, Pipeline
from tests.agent.parts import open_task, prism
from tests.validation.scenes import customers, orders

pytestmark = pytest.mark.usefixtures("quick_starts")

QUICK = {"quiet": True, "budget": 900, "trials": 3}
RIDGE = "format: 1\nfeatures:\n  - {kind: numeric, columns: [x]}\nestimator: {name: Ridge}\n"


def saved(folder, **tables):
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return [folder / f"{name}.csv" for name in tables]


def script_reproduces(run, train, test):
    subprocess.run([sys.executable, run / "pipeline.py", train, test, run / "again.csv"], check=True)
    return (run / "again.csv").read_bytes() == (run / "prediction.csv").read_bytes()


def test_the_estimate_holds_on_later_rows(tmp_path):
    table, day = orders()
    truth = table[day >= 200]
    train, test = saved(tmp_path, train=table[day < 200], test=truth.drop(columns="y"))
    run = tmp_path / "run"
    done = prism("run", train, "--target=y", "--test", test, "--out", run, "--trials=3", "--budget=900")
    result = api.Result(run)
    score = r2_score(truth["y"], result.predictions["y"])
    assert result.score - score < 0.12 and score > r2_score(truth["y"], truth["x"]) - 0.08
    assert (
        "by time folds along 'order_date'" in done.stdout
        and "because the rows to predict come later" in done.stdout
    )
    assert result.record["targets"][0]["scored_rows"] == 1000
    page = (run / "report.html").read_text()
    assert "on 1,000 rows" in page and "<td>2023-07-19</td>" in page
    assert script_reproduces(run, train, test)


@pytest.mark.parametrize("named", [False, True])
def test_the_estimate_holds_on_new_groups(tmp_path, named):
    table, who = customers()
    table = table.assign(household=[f"h{n}" for n in who]) if named else table
    truth = table[who >= 300]
    files = saved(
        tmp_path, train=table[who < 300].sample(frac=1, random_state=0), test=truth.drop(columns="y")
    )
    result = api.solve(
        files[0], "y", files[1], out=tmp_path / "run", metric="accuracy", **QUICK | {"trials": 1}
    )
    assert result.score - np.mean(result.predictions["y"].to_numpy() == truth["y"].to_numpy()) < 0.1
    assert script_reproduces(result.out, *files)
    (result.out / "fit" / result.record["targets"][0]["members"][0]["fit"]).unlink()
    with pytest.warns(UserWarning, match="Fitting again"):
        assert result.predict(files[1]).equals(result.predictions)


@pytest.mark.parametrize(
    ("table", "flag"),
    [(orders(200)[0], "--validation time"), (customers(200)[0], "--validation group")],
    ids=["time", "groups"],
)
def test_without_rows_to_predict_a_doubt_is_measured_and_names_the_flag(tmp_path, table, flag):
    options = QUICK | {"trials": 1}
    (warning,) = api.solve(table, "y", out=tmp_path / "real", **options).record["warnings"]
    assert "too good" in warning and flag in warning
    # The same columns are no cause for doubt if the target does not follow them.
    harmless = table.assign(y=table.iloc[:, -2] + np.random.default_rng(0).normal(size=len(table)))
    assert api.solve(harmless, "y", out=tmp_path / "harmless", **options).record["warnings"] == []


def test_validation_rows_are_scored_and_never_learned_from(tmp_path):
    table, day = orders(150)
    train, valid = table[day < 100], table[day >= 100]
    result = api.solve(
        train, "y", valid.drop(columns="y"), valid=valid, out=tmp_path, **QUICK | {"trials": 1}
    )
    (target,) = result.record["targets"]
    assert (target["validation_kind"], target["rows"], target["scored_rows"]) == ("file", 1000, 500)
    assert result.score == pytest.approx(r2_score(valid["y"], result.predictions["y"]), abs=0.02)
    with pytest.raises(api.InputError, match="validation rows lack these columns: 'y'"):
        api.solve(train, "y", valid=valid.drop(columns="y"), out=tmp_path / "other", **QUICK)


def test_a_recipe_is_validated_as_a_search_is(tmp_path):
    table, day = orders(150)
    train, later = table[day < 100], table[day >= 100]
    (tmp_path / "recipe.yaml").write_text(RIDGE)

    def target(name, test=None, **options):
        options |= {"recipe": tmp_path / "recipe.yaml", "out": tmp_path / name, "quiet": True}
        return api.solve(train, "y", test, **options).record["targets"][0]

    assert target("auto", later.drop(columns="y"))["validation_kind"] == "time"
    assert "gap of 5 days" in target("asked", validation="time", time="order_date", gap=5)["validation"]
    assert target("keyed", later, id="order_date", time="order_date", validation="time")["score"] > 0
    given = target("given", later.drop(columns="y"), valid=later)
    assert given["score"] == pytest.approx(
        r2_score(later["y"], api.Result(tmp_path / "given").predictions["y"])
    )


def test_a_long_search_on_noise_does_not_inflate_the_estimate():
    rng, flattered, corrected = np.random.default_rng(0), [], []
    for _ in range(6):
        table = pd.DataFrame({"x": rng.normal(size=300), "y": rng.choice(["a", "b"], 300)})
        task = open_task(table, "y", None, None, metric="roc_auc")[1]
        trials = []
        for number in range(1, 26):
            chance = rng.uniform(0.4, 0.6, len(task.truth))
            guess = np.column_stack([1 - chance, chance])
            proposal = Proposal(Pipeline((Block("model", "m", str(number)),)), "add")
            trials.append(Trial("y", proposal, "scored", number, loss=task.loss(guess), predictions=guess))
        flattered.append(task.score(blend(task, trials).predictions))
        corrected.append(flattered[-1] - optimism(task, trials))
    assert np.mean(flattered) > 0.55
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.03)


def test_finalists_get_the_folds_that_the_search_could_not_afford(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(16_000, 2)), columns=["a", "b"]).assign(
        y=lambda t: t["a"] + t["b"] ** 2
    )
    record = api.solve(table, "y", out=tmp_path, **QUICK | {"trials": 1}).record
    assert record["trials"][0]["folds"] == 2
    assert (len(record["targets"][0]["folds"]), record["targets"][0]["scored_rows"]) == (5, 16_000)


class Cubist(Author):
    """Its model is the best in validation, and absurd on a value beyond the training rows'."""

    name = "cubist"
    SOURCE = """import numpy as np

class Cubic:
    def fit(self, X, y):
        self.curve = np.polyfit(X["x"], y, 7)

    def predict(self, X):
        return np.polyval(self.curve, X["x"])

def build(ctx):
    return Cubic()
"""

    def __init__(self, workshop):
        pass

    def first(self, view):
        block = Block("model", "polynomial", self.SOURCE, author=self.name)
        return None if view.turns_of(self) else Offer(None, [Proposal(Pipeline((block,)), "first")])


@pytest.mark.parametrize("extreme", [False, True])
def test_a_member_that_runs_wild_on_the_new_rows_is_left_out(tmp_path, monkeypatch, extreme):
    monkeypatch.setattr(strategies, "AUTHORS", [Cubist, *strategies.AUTHORS])
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(-3, 3, 400)}).assign(
        y=lambda t: np.sin(t["x"]) + rng.normal(0, 0.2, 400)
    )
    test = pd.DataFrame({"x": [*rng.uniform(-3, 3, 99), 30.0 if extreme else 0.0]})
    result = api.solve(table, "y", test, out=tmp_path, **QUICK | {"trials": 2})
    assert result.record["trials"][1]["in_ensemble"] != extreme
    assert any("(polynomial) was left out" in warning for warning in result.record["warnings"]) == extreme
    assert result.predictions["y"].abs().max() < 2


def test_the_only_member_that_extrapolates_well_is_not_taken_for_wild():
    x = np.linspace(0, 1, 200)
    task = open_task(
        pd.DataFrame({"x": np.random.default_rng(0).permutation(x)}).assign(y=lambda t: t["x"]),
        "y",
        None,
        None,
    )[1]
    line = Behaviour(task.truth, 0.5 + x)
    trees = Behaviour(task.truth.round(1), np.minimum(0.5 + x, 1))
    assert wildest(task, [line, trees], trees) is None
    assert wildest(task, [trees, line._replace(new=1e3 * x)], trees) == 1


def test_predict_warns_of_a_broken_batch_by_column_and_strict_refuses_it(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"spend": rng.lognormal(3, 0.5, 500), "recency": rng.integers(0, 60, 500)})
    table = table.assign(
        store=rng.choice(list("ABCD"), 500), visits=rng.poisson(3, 500), y=np.log(table["spend"])
    )
    batch = table[400:].drop(columns="y")
    broken = batch.assign(spend=batch["spend"] * 100, recency=np.nan, store="shop " + batch["store"])
    sound, broken = saved(tmp_path, sound=batch, broken=broken)
    # Repeated rows make every column part of a group, which must not exempt them all.
    run = api.solve(
        pd.concat([table[:400], table[:20]]), "y", batch, out=tmp_path / "run", **QUICK | {"trials": 1}
    ).out

    done = prism("predict", run, sound, "--out", tmp_path / "a.csv", "--strict")
    assert (done.returncode, done.stderr) == (0, "")
    done = prism("predict", run, broken, "--out", tmp_path / "b.csv")
    assert done.returncode == 0 and (tmp_path / "b.csv").exists()
    assert [name in done.stderr for name in batch] == [True, True, True, False]
    done = prism("predict", run, broken, "--out", tmp_path / "c.csv", "--strict")
    assert done.returncode == 2 and "'spend'" in done.stderr and not (tmp_path / "c.csv").exists()
