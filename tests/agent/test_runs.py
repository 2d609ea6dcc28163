"""One finished run with two targets, and everything that a user does with it afterwards."""

import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.metrics import f1_score, r2_score

import prism as api
from tests.agent.parts import houses, prism

TARGETS = ["price", "sold"]
# A finder that refuses the project, so that the script proves it needs none of it.
WITHOUT_PROJECT = """
import runpy, sys
for name in ("prism", "profilers", "skills_kb", "evaluation"):
    sys.modules[name] = None
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def command(folder, *more):
    flags = ["--target", "price", "--target", "sold", "--id", "id", "--trials", 5, "--budget", 900]
    return [
        "run",
        folder / "train.csv",
        "--test",
        folder / "test.csv",
        "--out",
        folder / "run",
        *flags,
        *more,
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("houses")
    houses(320).to_csv(folder / "train.csv", index=False)
    houses(100, seed=1).drop(columns=TARGETS).to_csv(folder / "test.csv", index=False)
    done = prism(*command(folder))
    assert done.returncode == 0, done.stderr
    (folder / "stdout").write_text(done.stdout)
    return folder


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder / "run", tmp_path / "moved")


def edit_record(run, change):
    record = json.loads((run / "run.json").read_text())
    change(record)
    (run / "run.json").write_text(json.dumps(record))


def test_predictions_are_good_and_in_the_test_files_order(folder):
    found, truth = pd.read_csv(folder / "run/prediction.csv", dtype={"id": str}), houses(100, seed=1)
    assert list(found) == ["id", *TARGETS]
    assert list(found["id"]) == list(truth["id"])
    assert r2_score(truth["price"], found["price"]) > 0.75
    assert f1_score(truth["sold"], found["sold"], average="macro") > 0.8
    assert "price: R²" in (folder / "stdout").read_text()


def test_the_record_ties_challenges_to_skills_and_effects(folder):
    record = json.loads((folder / "run/run.json").read_text())
    assert (record["format"], record["status"], record["cut_short"]) == (1, "done", False)
    assert all(target["score"] > target["baseline"] for target in record["targets"])
    searched = [trial for trial in record["trials"] if trial["stage"] != "postprocess"]
    assert len(searched) == 10
    assert all(trial["gain"] is not None for trial in searched if trial["action"] != "floor")
    assert "dates" in {hit["challenge"] for found in record["retrievals"] for hit in found["hits"]}


def test_the_script_reproduces_the_prediction_without_the_project(folder, tmp_path):
    files = [folder / "run/pipeline.py", folder / "train.csv", folder / "test.csv", tmp_path / "again.csv"]
    subprocess.run([sys.executable, "-I", "-c", WITHOUT_PROJECT, *files], check=True, cwd=tmp_path)
    assert (tmp_path / "again.csv").read_text() == (folder / "run/prediction.csv").read_text()


def test_a_moved_run_predicts_without_its_training_file(folder, copy, tmp_path):
    edit_record(copy, lambda record: record["train"].update(path=str(tmp_path / "gone.csv")))
    done = prism("predict", copy, folder / "test.csv", "--out", tmp_path / "new.csv")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "new.csv").read_text() == (folder / "run/prediction.csv").read_text()


def test_after_an_upgrade_it_refits_or_says_what_to_do(folder, copy, tmp_path):
    edit_record(copy, lambda record: record["versions"].update(lightgbm="0.1"))
    found = api.Result(copy).predict(folder / "test.csv")
    pd.testing.assert_frame_equal(found, api.Result(copy).predictions)
    edit_record(copy, lambda record: record["train"].update(sha256="changed"))
    with pytest.raises(api.InputError, match=r"lightgbm changed from 0\.1.*--train"):
        api.Result(copy).predict(folder / "test.csv")


def test_a_finished_run_is_never_overwritten_unasked(folder):
    before = (folder / "run/run.json").read_bytes()
    done = prism(*command(folder))
    assert (done.returncode, done.stdout) == (2, "")
    assert "--overwrite" in done.stderr and "Traceback" not in done.stderr
    assert (folder / "run/run.json").read_bytes() == before


def test_a_run_is_not_resumed_under_other_settings(folder):
    done = prism(*command(folder, "--resume", "--seed", 4))
    assert done.returncode == 2
    assert "differs in --seed" in done.stderr


def test_a_newer_format_is_refused_by_name(copy):
    edit_record(copy, lambda record: record.update(format=99))
    with pytest.raises(api.InputError, match="format 99"):
        api.Result(copy)


def test_dataframes_in_and_out_without_a_test_table(tmp_path):
    table = houses(120).drop(columns=["price", "id"]).assign(sold=lambda t: t["sold"] == "yes")
    before = table.copy()
    result = api.solve(table, target="sold", out=tmp_path / "run", trials=1, proba=True, quiet=True)
    assert result.predictions is None
    assert result.score > 0.7
    found = result.predict(table.iloc[50:90].drop(columns="sold"))
    assert (found["sold"] == table["sold"].iloc[50:90]).mean() > 0.85
    assert found.drop(columns="sold").sum(axis=1).to_numpy() == pytest.approx(1)
    pd.testing.assert_frame_equal(table, before)
