import json

import pytest

from evaluation.model import Settings
from evaluation.solvers import SolverError
from evaluation.solvers.question import read_question
from evaluation.suites.dare import DareBench


def test_every_development_question_is_read_as_its_metadata_says(shared):
    tasks = DareBench(shared / "dare-bench", Settings()).tasks("all")
    kinds = {"class": "classification", "reg": "regression", "time": "forecasting"}
    for task in tasks:
        metadata = shared / "dare-bench" / "databases" / task.name / "verify" / "all_metadata.json"
        spec = json.loads(metadata.read_text())["question"]
        request = read_question(task.question, task.files)
        assert sorted(request.targets) == sorted(spec["target"]), task.folder
        assert request.task == kinds[task.type.split("-")[0]], task.folder
        assert request.prescribed == (task.variant == "if"), task.folder
        assert bool(request.resample) == (task.variant == "cf" and spec["is_resampled"]), task.folder
        assert (request.train.name[:5], request.test.name[:3]) == ("train", "val")
    assert tasks


def ask(folder, question, train="when,forecast,a,b", test="when"):
    (folder / "past.csv").write_text(train + "\n")
    (folder / "next.csv").write_text(test + "\n")
    files = {name: folder / name for name in ("next.csv", "past.csv")}
    return read_question(f"Learn from `past.csv` and fill in `next.csv`. {question}", files)


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("The file holds raw, non-resampled data, recorded daily.", None),
        ("First resample to a uniform interval of '1W', and aggregate using the method 'max'.", "1W:max"),
        ("Resample it at a frequency of “15 min”, taking the sum of each bin.", "15min:sum"),
        ("Resample to 6h bins with the median.", "6h:median"),
        ("Resample with the rule `W-MON` and the aggregation `last`.", "W-MON:last"),
        ("Resample to a monthly average.", "1MS:mean"),
    ],
)
def test_an_ordered_resampling_in_any_wording(tmp_path, order, expected):
    request = ask(tmp_path, f"Predict `a`. {order}")
    assert (request.task, request.targets, request.resample) == ("forecasting", ["a"], expected)
    assert (request.train.name, request.id) == ("past.csv", None)


def test_a_column_name_is_no_evidence_of_the_task(tmp_path):
    request = ask(tmp_path, "Fit a classifier for `forecast`.", test="row_id,when,a,b")
    assert (request.task, request.targets, request.prescribed) == ("classification", ["forecast"], False)


def test_instructions_that_only_describe_their_targets(tmp_path):
    question = "Predict both grades. Impute the mean. Train a LogisticRegression."
    request = ask(tmp_path, question, test="row_id,when,forecast")
    assert (request.task, request.targets, request.prescribed) == ("classification", ["a", "b"], True)


def test_a_question_with_nothing_to_predict_is_refused(tmp_path):
    with pytest.raises(SolverError, match="none is a target"):
        ask(tmp_path, "Do regression.", train="a", test="row_id,a")
