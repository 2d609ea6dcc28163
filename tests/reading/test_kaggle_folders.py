import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import prism
from profilers import InputError
from tests.reading.intake import as_text, take_in

pytestmark = pytest.mark.usefixtures("quick_starts")

ROWS, NEW = 90, 30
X = np.random.default_rng(0).normal(size=ROWS + NEW).round(3)
KINDS = np.array(["C", "CL", "D"])[np.digitize(X, [-0.4, 0.4])]
IDS = [f"{n:04}" for n in range(ROWS + NEW)]


@pytest.fixture
def competition(tmp_path):
    def write(withheld, sample, given=None, name="sample_submission.csv", suffix=".csv"):
        folder = tmp_path / "competition"
        folder.mkdir()
        table = pd.DataFrame({**({"id": IDS} if given is None else given), "x": X, **withheld})
        table[:ROWS].to_csv(folder / f"train{suffix}", index=False)
        table[ROWS:].drop(columns=list(withheld)).to_csv(folder / f"test{suffix}", index=False)
        if sample:
            pd.DataFrame(sample).to_csv(folder / name, index=False)
        return folder

    return write


def test_a_run_writes_per_class_probabilities_and_so_do_the_script_and_predict(competition, tmp_path):
    sample = {"id": IDS[ROWS:], "Status_D": 0.25, "Status_CL": 0.25, "Status_X": 0.25, "Status_C": 0.25}
    folder = competition({"Status": KINDS}, sample)
    result = prism.solve(folder, out=tmp_path / "run", trials=1, budget=600, quiet=True)
    written = pd.read_csv(result.out / "prediction.csv", dtype={"id": str})
    assert list(written) == list(sample) and list(written["id"]) == IDS[ROWS:]
    assert result.record["targets"][0]["metric"] == "log_loss"
    chances = written.drop(columns="id")
    assert np.allclose(chances.sum(axis=1), 1) and not chances["Status_X"].any()
    assert (chances.idxmax(axis=1).str.removeprefix("Status_") == KINDS[ROWS:]).mean() > 0.8
    pd.testing.assert_frame_equal(result.predict(folder / "test.csv"), written, check_dtype=False)
    files = [result.out / "pipeline.py", folder / "train.csv", folder / "test.csv", tmp_path / "again.csv"]
    subprocess.run([sys.executable, *files], check=True)
    assert as_text(files[-1]).equals(as_text(result.out / "prediction.csv"))


@pytest.mark.parametrize(
    ("target", "filler", "metric", "task", "labels"),
    [
        ((X > 0) * 1, 0, "macro_f1", "classification", {"0", "1"}),
        (X > 0, False, "macro_f1", "classification", {"True", "False"}),
        ((X > 0) * 1, 0.5, "roc_auc", "classification", None),
        (np.where(X > 0, "yes", "no"), 0, "roc_auc", "classification", None),
        (KINDS, "C", "macro_f1", "classification", {"C", "CL", "D"}),
        (X * 100, 0, "r2", "regression", None),
        (np.digitize(X, [-1, 0, 1]), 1.53, "r2", "regression", None),
    ],
)
def test_the_samples_values_say_what_to_write(competition, tmp_path, target, filler, metric, task, labels):
    run = take_in(tmp_path, competition({"y": target}, {"id": IDS[ROWS:], "y": filler}))
    assert (run.settings.id, run.task.metric.name, run.task.target.task) == ("id", metric, task)
    assert list(run.prediction) == ["id", "y"] and list(run.prediction["id"]) == IDS[ROWS:]
    assert set(run.prediction["y"]) <= labels if labels else float(run.prediction["y"][0]) % 1


def test_a_stated_metric_wins(competition, tmp_path):
    run = take_in(tmp_path, competition({"y": (X > 0) * 1}, {"id": IDS[ROWS:], "y": 0}), metric="log_loss")
    assert float(run.prediction["y"][0]) == pytest.approx((X[:ROWS] > 0).mean(), abs=1e-3)


def test_several_targets_in_the_samples_order(competition, tmp_path):
    run = take_in(tmp_path, competition({"a": X > 0, "b": X > 1}, {"id": IDS[ROWS:], "b": 0.5, "a": 0.5}))
    assert list(run.prediction) == ["id", "b", "a"] and run.settings.metric == "roc_auc"
    assert float(run.prediction["b"][0]) < float(run.prediction["a"][0])


def test_an_id_that_only_counts_rows(competition, tmp_path):
    folder = competition({"label": KINDS}, {"ImageId": range(1, NEW + 1), "Label": "C"}, given={})
    written = take_in(tmp_path, folder).prediction
    assert list(written) == ["ImageId", "Label"] and list(written["ImageId"].astype(int)) == [*range(1, 31)]


def test_columns_that_the_sample_renames_in_zipped_files(competition, tmp_path):
    sample = {"Key": IDS[ROWS:][::-1], "Predicted": 0}
    folder = competition({"price": X}, sample, name="sampleSubmission.csv.zip", suffix=".csv.zip")
    written = take_in(tmp_path, folder).prediction
    assert list(written) == ["Key", "Predicted"] and list(written["Key"]) == IDS[ROWS:]


def test_a_timestamp_key_stays_a_feature_and_other_withheld_columns_are_left_out(competition, tmp_path):
    times = list(pd.date_range("2020-01-01", periods=ROWS + NEW, freq="h").astype(str))
    folder = competition({"casual": X, "count": X * 9}, {"when": times[ROWS:], "count": 0}, {"when": times})
    (folder / "stores.csv").write_text("a,b\n1,2\n")
    run = take_in(tmp_path, folder)
    assert run.settings.target == ("count",) and list(run.data.X) == ["when", "x"]
    assert list(run.prediction["when"]) == times[ROWS:]
    assert "'casual'" in run.warnings and "'stores.csv'" in run.notes


def test_classes_pick_their_target_among_withheld_columns(competition, tmp_path):
    sample = {"id": IDS[ROWS:], "C": 1, "CL": 0, "D": 0}
    run = take_in(tmp_path, competition({"detail": X, "kind": KINDS}, sample), metric="accuracy")
    assert run.settings.target == ("kind",) and list(run.prediction) == list(sample)


def test_without_a_sample_the_one_withheld_column_is_the_target(competition, tmp_path):
    assert list(take_in(tmp_path, competition({"y": X}, None)).prediction) == ["id", "y"]


@pytest.mark.parametrize(
    ("withheld", "sample", "message"),
    [
        ({"a": X, "b": X}, None, "lacks 'a' and 'b'. Name one with --target"),
        ({"a": X, "b": X}, {"id": IDS[ROWS:], "p": 0}, "asks for 'p'.*--target"),
        ({"a": KINDS}, {"id": IDS[ROWS:], "p": 0, "q": 0}, "nor the classes of one"),
        ({"a": X}, {"code": ["u"] * NEW, "a": 0}, "holds the 'code'.*--id"),
    ],
)
def test_an_unclear_folder_is_refused_with_the_way_out(competition, tmp_path, withheld, sample, message):
    with pytest.raises(InputError, match=message):
        take_in(tmp_path, competition(withheld, sample))


def test_a_folder_needs_one_training_table(tmp_path):
    with pytest.raises(InputError, match="no training table"):
        prism.solve(tmp_path)
    for name in ("train_identity.csv", "train_transaction.csv"):
        (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="more than one training table: 'train_identity"):
        prism.solve(tmp_path)
