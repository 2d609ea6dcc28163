import csv
import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from evaluation.masking import can_mask
from evaluation.model import Settings
from evaluation.suites.real import RealTasks
from tests.evaluation.plugins import PACKAGE

PRIVATE = {"split": {"type": "SECRET"}, "traits": ["SECRET"], "leakage": "SECRET", "notes": "SECRET"}


def write(path, frame):
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, index=False)


def lay_out(folder, train, test, ending=".csv", **spec):
    folder.mkdir(parents=True)
    test = test.assign(id=range(100, 100 + len(test)))
    for name, frame in {"train": train, "test": test.drop(columns="y"), "truth": test[["id", "y"]]}.items():
        write(folder / f"{name}{ending}", frame)
    (folder / "task.json").write_text(json.dumps({"target": "y", "id_column": "id", **spec}))
    return folder


def table(folder, metric, labels=None, **spec):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=300)
    y = np.exp(5 * x + rng.normal(0, 0.1, 300))
    if labels:
        y = np.array(labels)[(x * len(labels)).astype(int)]
    frame = pd.DataFrame({"x": x, "shop": rng.choice(list("abc"), 300), "y": y})
    return lay_out(folder, frame[:240], frame[240:], metric=metric, **spec)


def related(folder, **relation):
    relations = [{"table": "shops", "key": "code", "parent_key": "shop", "hint": "SECRET", **relation}]
    table(folder, "rmse", relations=relations, description="Sales.", time_column="SECRET", **PRIVATE)
    write(folder / "shops.csv.gz", pd.DataFrame({"code": list("abc"), "size": [1, 2, 3]}))
    return folder


def series(folder):
    """A season apart, `small` rises by 2, `large` by 200 and `flat` not at all. The rows are shuffled."""
    days = pd.date_range("2024-01-01", periods=64).strftime("%Y-%m-%d")
    slopes = {"small": 1, "large": 100, "flat": 0}
    frame = pd.concat(
        pd.DataFrame({"day": days, "shop": name, "y": slope * np.arange(64)})
        for name, slope in slopes.items()
    ).sample(frac=1, random_state=0)
    keys = {"time_column": "day", "entity_column": "shop", "horizon": 4, "season": 2}
    return lay_out(folder, frame[frame.day < days[60]], frame[frame.day >= days[60]], metric="mase", **keys)


def score(folder, prediction):
    output = folder.parent / "output"
    output.mkdir(exist_ok=True)
    prediction.to_csv(output / "prediction.csv", index=False)
    suite = RealTasks(folder, Settings())
    return suite.score(suite.tasks("all")[0], output)


@pytest.fixture
def real(bench, tmp_path):
    def call(*more, **expected):
        where = ("--data", tmp_path / "tasks", "--out", tmp_path / "out")
        return bench("run", "--suite", "real", *where, *more, **expected)

    return call


def test_lightgbm_learns_from_every_format_and_its_outputs_rescore_alike(real, bench, rows, tmp_path):
    table(tmp_path / "tasks" / "price", "rmsle", ending=".csv.gz")
    table(tmp_path / "tasks" / "churn", "roc_auc", [False, True], ending=".parquet")
    table(tmp_path / "tasks" / "grade", "log_loss", ["None", "mild", "bad"])
    series(tmp_path / "tasks" / "sales")
    printed = real("--solver", "lightgbm", "--subset", "table").out
    found = rows(tmp_path / "out")
    assert set(found) == {"price", "churn", "grade"}
    assert all(row["test_error"] < 0.25 * row["naive_error"] for row in found.values())
    assert f"{found['price']['test_error']:.6g}" in printed
    again = json.loads(bench("score", tmp_path / "out", "--json").out)
    assert len(again) == 3
    assert all(row.items() <= found[row["task"]].items() for row in again)


def test_prism_runs_and_its_estimate_is_kept_as_an_error(real, rows, tmp_path, monkeypatch):
    monkeypatch.setenv("PRISM_EMBEDDER", "none")
    table(tmp_path / "tasks" / "churn", "roc_auc", ["low", "high"])
    series(tmp_path / "tasks" / "sales")
    real("--trials", "1")
    churn, sales = (rows(tmp_path / "out")[name] for name in ("churn", "sales"))
    assert max(churn["test_error"], churn["estimate"]) < 0.1
    assert "fold" in churn["validation"]
    assert (sales["valid"], sales["metric"], sales["estimate_metric"]) == (True, "mase", "mase")
    settings = json.loads((tmp_path / "out" / "sales" / "run.json").read_text())["settings"]
    assert (settings["time"], settings["entity"]) == ("day", ["shop"])


def test_a_solver_gets_the_brief_and_the_input_tables_and_nothing_else(real, rows, tmp_path):
    folder = related(tmp_path / "tasks" / "shops")
    write(folder / "undeclared.csv", pd.DataFrame({"a": [1]}))
    real("--solver", f"{PACKAGE}:curious", "--option", f"folder={folder}")
    row = rows(tmp_path / "out")["shops"]
    assert row["files"] == ["shops.csv.gz", "test.csv", "train.csv"]
    assert "Sales." in row["order"]
    assert "SECRET" not in row["order"]
    link = {"table": "shops", "file": "shops.csv.gz", "key": "code", "parent": "main", "parent_key": "shop"}
    assert row["brief"] == {
        **{"train": "train.csv", "test": "test.csv", "task": "regression", "target": "y", "metric": "rmse"},
        **{"id_column": "id", "description": "Sales.", "forecast": None},
        "relations": [{**link, "type": None, "time_column": None}],
    }
    assert row["beside"] == [] or not can_mask()
    assert (row["type"], row["score"], row["test_error"]) == ("related", 0, None)


def log_error(y, guess):
    return metrics.root_mean_squared_log_error(y, guess.clip(0))


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("rmse", metrics.root_mean_squared_error),
        ("mae", metrics.mean_absolute_error),
        ("rmsle", log_error),
        ("r2", lambda y, guess: 1 - metrics.r2_score(y, guess)),
        ("accuracy", metrics.zero_one_loss),
        ("balanced_accuracy", lambda y, guess: 1 - metrics.balanced_accuracy_score(y, guess)),
        ("macro_f1", lambda y, guess: 1 - metrics.f1_score(y, guess, average="macro")),
    ],
)
def test_errors_are_scikit_learns_and_rows_are_joined_by_id(tmp_path, metric, expected):
    labels = [2, 10, 11] if "accuracy" in metric or "f1" in metric else None
    folder = table(tmp_path / "task", metric, labels)
    truth = pd.read_csv(folder / "truth.csv")
    guess = truth.y.where(truth.id % 3 > 0, 10 if labels else -5)
    found = score(folder, truth.assign(y=guess).astype(float)[::-1])
    assert found.facts["test_error"] == pytest.approx(expected(truth.y, guess))


@pytest.mark.parametrize("labels", [[2, 10], [2, 10, 11]])
@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_probabilities_are_matched_to_classes_by_name(tmp_path, metric, labels):
    folder = table(tmp_path / "task", metric, labels)
    truth = pd.read_csv(folder / "truth.csv")
    chances = np.random.default_rng(1).dirichlet(np.ones(len(labels)), len(truth))
    expected = metrics.log_loss(truth.y, chances)
    if metric == "roc_auc":
        ranked = chances[:, 1] if len(labels) == 2 else chances
        expected = 1 - metrics.roc_auc_score(truth.y, ranked, multi_class="ovr")
    columns = pd.DataFrame(chances, columns=[f"y_{label}" for label in labels]).iloc[:, ::-1]
    assert score(folder, columns.assign(id=truth.id)).facts["test_error"] == pytest.approx(expected)
    alone = score(folder, truth.assign(y=chances[:, 1]))
    assert alone.facts["test_error"] == (pytest.approx(expected) if len(labels) == 2 else None)
    assert "sum to 1" in score(folder, (columns * 0 + 1).assign(id=truth.id)).note


def test_mase_weighs_series_alike_and_leaves_out_those_without_a_scale(tmp_path):
    folder = series(tmp_path / "task")
    truth, shops = pd.read_csv(folder / "truth.csv"), pd.read_csv(folder / "test.csv").shop
    found = score(folder, truth.assign(y=truth.y + shops.map({"small": 6, "large": 200, "flat": 9})))
    assert found.facts["test_error"] == pytest.approx((6 / 2 + 200 / 200) / 2)
    assert found.facts["naive_error"] == pytest.approx((61.5 - 29.5) / 2)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda truth: truth[1:], "keys do not match"),
        (lambda truth: pd.concat([truth[1:], truth[1:2]]), "keys do not match"),
        (lambda truth: truth[["y"]], "key column missing"),
        (lambda truth: truth[["id"]], "target column missing"),
        (lambda truth: truth.assign(y=truth.y.shift()), "blank"),
        (lambda truth: truth.assign(y=1e200), "too large"),
        (lambda truth: pd.DataFrame(), "cannot be read"),
    ],
)
def test_an_invalid_prediction_has_no_error_and_scores_nothing(tmp_path, spoil, cause):
    folder = table(tmp_path / "task", "rmse")
    found = score(folder, spoil(pd.read_csv(folder / "truth.csv")))
    assert (found.value, found.valid, found.facts["test_error"]) == (0, False, None)
    assert cause in found.note


def edit(**changes):
    def change(folder):
        spec = json.loads((folder / "task.json").read_text())
        (folder / "task.json").write_text(json.dumps(spec | changes))

    return change


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / "task.json").unlink(), "no task.json"),
        (lambda folder: (folder / "task.json").write_text("{"), "not valid JSON"),
        (lambda folder: (folder / "truth.csv").unlink(), "no truth.csv"),
        (lambda folder: (folder / "truth.csv").write_text("id,y\n1,2\n"), "same values of 'id'"),
        (lambda folder: (folder / "test.csv").write_text("id,y\n1,2\n"), "give solvers the answers"),
        (lambda folder: (folder / "shops.csv.gz").write_text("plain"), "shops.csv.gz cannot be read"),
        (edit(target=None), "needs `target`"),
        (edit(target="z"), "train.csv has no column 'z'"),
        (edit(metric="best"), "not one of"),
        (edit(task="classification"), "must be regression or forecasting"),
        (edit(kind="forecast", season=0), "`season` must be"),
        (edit(relations=[{"table": "truth", "key": "id"}]), "cannot be the name"),
        (edit(relations=[{"table": "../task/truth", "key": "id"}]), "cannot be the name"),
        (edit(relations=[{"table": "shops", "key": "code"}]), "train.csv has no column 'code'"),
    ],
)
def test_a_bad_folder_gets_one_message_before_anything_runs(real, tmp_path, spoil, cause):
    spoil(folder := related(tmp_path / "tasks" / "task"))
    (message,) = real(status=2).err.strip().splitlines()
    assert cause in message
    assert str(folder) in message
    assert not (tmp_path / "out").exists()


def test_a_bad_request_is_refused(real, tmp_path):
    assert "needs --data" in real(status=2).err
    table(tmp_path / "tasks" / "task", "rmse")
    assert "table, related, forecast" in real("--subset", "mm", status=2).err
    assert "on or off" in real("--solver", "autogluon", "--option", "dynamic-stacking=2", status=2).err


def test_seasonal_naive_gets_the_reference_errors_on_the_development_forecasts(shared, tmp_path):
    with (shared / "real-tasks" / "peers.csv").open() as file:
        peers = [line for line in csv.DictReader(file) if line["solver"] == "seasonal-naive"]
    peers = [line for line in peers if line["metric"] == "mase"]
    assert peers
    for line in peers:
        suite = RealTasks(shared / "real-tasks" / line["task"], Settings())
        (task,) = suite.tasks("forecast")
        keys, target, key = task.brief["forecast"], task.brief["target"], task.brief["id_column"]
        train, test = (
            pd.read_csv(task.files[task.brief[name]]).sort_values(keys["time_column"])
            for name in ("train", "test")
        )
        (entity,) = keys["entity_columns"]
        last = {name: values.to_numpy()[-keys["season"] :] for name, values in train.groupby(entity)[target]}
        steps = test.groupby(entity).cumcount() % keys["season"]
        test[target] = [last[name][step] for name, step in zip(test[entity], steps, strict=True)]
        test[[key, target]].to_csv(tmp_path / "prediction.csv", index=False)
        found = suite.score(task, tmp_path).facts["test_error"]
        assert found == pytest.approx(float(line["error"]), rel=1e-4), task.name
