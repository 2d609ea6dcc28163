import csv
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.model import Settings
from evaluation.suites.dare import DareBench
from evaluation.suites.dare_scoring import score_file


def test_every_recorded_case_gets_the_benchmarks_own_score(shared, tmp_path):
    suite = DareBench(shared / "dare-bench", Settings())
    tasks = {task.folder: task for task in suite.tasks("all")}
    expected = shared / "dare-bench-expected"
    with (expected / "scorer-cases.csv").open() as file:
        cases = list(csv.DictReader(file))
    scores = {}
    for case in cases:
        shutil.copyfile(expected / "scorer" / case["prediction"], tmp_path / "prediction.csv")
        scores[case["prediction"]] = suite.score(tasks[f"{case['version']}/{case['task']}"], tmp_path).value
    assert len(cases) >= 22
    assert scores == pytest.approx({case["prediction"]: float(case["score"]) for case in cases}, abs=1e-12)


def score(folder, truth, prediction, kind, targets=("y",)):
    (folder / "truth.csv").write_text(truth)
    (folder / "prediction.csv").write_text(prediction)
    return score_file(folder / "prediction.csv", folder / "truth.csv", targets, kind)


@pytest.mark.parametrize(
    ("prediction", "value", "cause"),
    [
        ("y,other,row_id\n3,x,3\n1,x,1\n2,x,2\n9,x,99\n", 1.0, ""),
        ("row_id,y\n1,1\n2,2\n3,4\n", 0.5, ""),
        ("row_id,y\n1,3\n2,2\n3,1\n", 0.0, ""),
        ("row_id,y\n1,1\n2,2\n", 0.0, "keys do not match"),
        ("row_id,y\n1,1\n2,2\n3,3\n3,3\n", 0.0, "keys do not match"),
        ("row_id,y\na,1\nb,2\nc,3\n", 0.0, "keys do not match"),
        ("y\n1\n2\n3\n", 0.0, "key column missing"),
        ("row_id,z\n1,1\n2,2\n3,3\n", 0.0, "target column missing"),
        ("row_id,y\n1,1\n2,\n3,3\n", 0.0, "unusable values"),
        ("row_id,y\n1,1\n2,two\n3,3\n", 0.0, "unusable values"),
        ("", 0.0, "unreadable prediction.csv"),
    ],
)
def test_regression_scores_and_causes(tmp_path, prediction, value, cause):
    result = score(tmp_path, "row_id,y\n1,1\n2,2\n3,3\n", prediction, "reg-MM")
    assert (result.value, result.valid, result.note.split(":")[0]) == (value, not cause, cause)


def test_forecast_keys_are_joined_as_spelled(tmp_path):
    truth = "day,position,y\n2024-01-01,a,1\n2024-01-01,b,2\n"
    assert score(tmp_path, truth, truth, "time-CF").value == 1
    assert score(tmp_path, truth, truth.replace("-01,", "-01 00:00,"), "time-CF").value == 0


def test_instruction_following_is_all_or_nothing_for_each_target(tmp_path):
    truth = "row_id,y,z\n1,100,1\n2,200,2\n"
    assert score(tmp_path, truth, "row_id,y,z\n1,100.0001,1\n2,200,2.01\n", "reg-IF", "yz").value == 0.5
    assert score(tmp_path, truth, "row_id,y,z\n1,100.0,1\n2,200,1\n", "class-IF", "yz").value == 0.5


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=20), st.integers(0, 99))
def test_a_score_is_within_bounds_and_ignores_row_order(tmp_path_factory, pairs, seed):
    folder = tmp_path_factory.mktemp("order")
    truth, guess = (pd.DataFrame({"row_id": range(len(pairs)), "y": side}) for side in np.array(pairs).T)
    for kind in ("class-MM", "reg-MM"):
        straight, shuffled = (
            score(folder, truth.to_csv(index=False), frame.to_csv(index=False), kind).value
            for frame in (guess, guess.sample(frac=1, random_state=seed))
        )
        assert 0 <= straight == shuffled <= 1
