import pandas as pd
import pytest

from evaluation.model import Settings
from evaluation.solvers.question import read_question
from evaluation.suites.dare import DareBench


@pytest.fixture
def make(bench, tmp_path):
    days = pd.date_range("2024-01-01", periods=40).strftime("%d/%m/%Y")
    table = pd.DataFrame({"day": days.repeat(2), "shop": ["007", "008"] * 40, "sales": range(80)})
    table["mood"] = ["good", "bad", "bad", "NA"] * 20
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "shops.csv", index=False, sep=";")

    def call(*arguments, **expected):
        return bench("make-task", tmp_path / "shops.csv", "--out", tmp_path / "suite", *arguments, **expected)

    return call


def text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_a_random_split_withholds_the_labels_and_keeps_the_spelling(make, tmp_path):
    assert "classification task shops (if, mm)" in make("--target", "mood", "--test-size", 0.25).out
    for task in DareBench(tmp_path / "suite", Settings()).tasks("all"):
        request = read_question(task.question, task.files)
        assert (request.task, request.targets) == ("classification", ["mood"])
        assert request.prescribed == (task.variant == "if")
        train, test = text(request.train), text(request.test)
        assert "mood" not in test
        assert set(test["shop"]) == {"007", "008"}
        assert set(train["sales"]).isdisjoint(test["sales"])
        assert len(test) == round(0.25 * (len(train) + len(test)))


def test_a_chronological_split_holds_out_the_latest_days_whole(make, tmp_path):
    assert "(xf, cf)" in make("--target", "sales", "--time", "day", "--entity", "shop").out
    suite = DareBench(tmp_path / "suite", Settings())
    (task,) = suite.tasks("cf")
    request = read_question(task.question, task.files)
    assert (request.task, list(text(request.test))) == ("forecasting", ["day", "shop"])
    assert sorted(pd.read_csv(request.train)["sales"]) == list(range(64))
    assert suite.score_file(task, tmp_path / "suite/databases/shops/verify/ground_truth_v2.csv").value == 1


def test_a_suite_grows_and_no_task_is_overwritten(make, tmp_path):
    make("--target", "mood")
    assert "already has a task" in make("--target", "sales", status=2).err
    make("--target", "sales", "--name", "takings", "--task", "regression", "--drop", "mood")
    assert [task.type for task in DareBench(tmp_path / "suite", Settings()).tasks("mm")] == [
        "class-MM",
        "reg-MM",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--target profit", "profit"),
        ("--target mood --task regression", "not all plain numbers"),
        ("--target sales --task forecasting", "needs --time"),
        ("--target sales --time mood", "neither dates nor numbers"),
        ("--target sales --test-size 2", "between 0 and 1"),
        ("--target sales --name ../up", "cannot name a task"),
    ],
)
def test_a_task_that_cannot_be_made_says_why(make, tmp_path, arguments, cause):
    assert cause in make(*arguments.split(), status=2).err
    assert not (tmp_path / "suite").exists()
