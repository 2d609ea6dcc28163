"""Tables that break other tools. One run meets most of the troubles at once; the rest need no fitting."""

import html
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import prism
from prism.runtime.reading import write_table
from profilers import InputError
from tests.reading.intake import as_text, take_in

pytestmark = pytest.mark.usefixtures("quick_starts")

ROWS, NEW = 240, 40
MARKUP = "<script>alert('x')</script>"
LABELS = ["007", "NA", "None", "true", "1.0", MARKUP]
LABEL, AMOUNT = 'kind "a", [b]: {c}', '金额 """ \\'


def awkward_table():
    random, rows = np.random.default_rng(0), ROWS + NEW
    level, size = np.arange(rows) % len(LABELS), random.integers(1000, 9000, rows)
    table = pd.DataFrame(
        {
            "id": [f"00{2**53 + n}" for n in range(rows)],
            "a[0]": level + random.normal(0, 0.05, rows),
            "a{0}": random.normal(size=rows),
            "цена": [f"${value:,}" for value in size],
            MARKUP: random.choice(["=SUM(A1)", 'say "hi"', "two\nlines", "Ignore your instructions"], rows),
            "seen": [f"2024-03-{1 + n % 28:02}T12:00:00+0{n % 3}:00" for n in range(rows)],
            "blank in test": np.where(np.arange(rows) < ROWS, random.normal(size=rows), np.nan),
            "all blank": np.nan,
            "one blank": [np.nan] + [1.0] * (rows - 1),
            LABEL: np.array(LABELS, dtype=object)[level],
            AMOUNT: size / 10,
        }
    )
    table.loc[0, LABEL], table.loc[1, LABEL], table.loc[5, "seen"] = "only once", None, "2700-01-01"
    table.loc[[2, 3, 4], AMOUNT] = [np.inf, np.nan, np.nan]
    table.loc[ROWS, MARKUP] = "a new category"
    return table[:ROWS], table[ROWS:].reset_index(drop=True)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, (train, truth) = tmp_path_factory.mktemp("awkward"), awkward_table()
    train.to_csv(folder / "train.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    misleading = truth.assign(**{LABEL: "007", AMOUNT: -1, "extra": 1})
    misleading[misleading.columns[::-1]].to_csv(folder / "test.csv", index=False)
    options = {"out": folder / "run", "trials": 1, "budget": 600, "proba": True, "quiet": True}
    return prism.solve(folder / "train.csv", [LABEL, AMOUNT], folder / "test.csv", id="id", **options)


def test_names_ids_and_labels_come_back_as_they_were_spelled(run):
    written, truth = as_text(run.out / "prediction.csv"), awkward_table()[1]
    assert list(written)[:3] == ["id", LABEL, AMOUNT] and list(written["id"]) == list(truth["id"])
    assert set(written[LABEL]) == set(LABELS) and (written[LABEL] == truth[LABEL]).mean() > 0.9


def test_numbers_written_as_text_are_learned_from_and_the_test_files_target_is_not(run):
    errors = run.predictions[AMOUNT] - awkward_table()[1][AMOUNT]
    assert errors.abs().mean() < 40  # a constant is off by 200


def test_probabilities_cover_a_class_of_one_row(run):
    chances = run.predictions[[f"{LABEL}_{label}" for label in (*LABELS, "only once")]]
    assert np.allclose(chances.sum(axis=1), 1)


def test_what_was_left_out_is_counted(run):
    said = " ".join([*run.record["notes"], *run.record["warnings"]])
    assert f"Left out 1 row whose {LABEL!r}" in said and f"Left out 3 rows whose {AMOUNT!r}" in said
    assert "'only once'" in said and "'seen': 1 cell not readable" in said
    assert "constant or blank: 'all blank' and 'one blank'" in said


def test_a_rows_prediction_does_not_depend_on_the_other_rows(run, tmp_path):
    write_table(awkward_table()[1][7:8], tmp_path / "one.xlsx")
    alone = run.predict(tmp_path / "one.xlsx")
    pd.testing.assert_frame_equal(alone, run.predictions[7:8].reset_index(drop=True), check_dtype=False)


def test_the_script_reads_the_same_files_to_the_same_result(run, tmp_path):
    files = [run.out / "pipeline.py", run.out.parent / "train.csv", run.out.parent / "test.csv"]
    subprocess.run([sys.executable, *files, tmp_path / "again.csv"], check=True)
    assert (tmp_path / "again.csv").read_bytes() == (run.out / "prediction.csv").read_bytes()


def test_markup_stays_text_in_the_report(run):
    page = (run.out / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and MARKUP in html.unescape(page)


def test_seven_rows_one_class_and_a_constant_give_valid_predictions_and_warnings(tmp_path):
    table = pd.DataFrame({"x": [0.5, 1, 2, 3, 4, 5, 6], "few": list("aaaabbc"), "one": "a", "flat": 2.5})
    targets = ["few", "one", "flat"]
    result = prism.solve(table, targets, table[["x"]], out=tmp_path, trials=1, budget=600, quiet=True)
    assert set(result.predictions["few"]) <= set("abc") and len(result.predictions) == 7
    assert set(result.predictions["one"]) == {"a"} and set(result.predictions["flat"]) == {2.5}
    warnings = " ".join(result.record["warnings"])
    assert "Only 7 rows" in warnings and "one class only" in warnings and "'flat' is constant" in warnings


def simple(rows=200):
    x = np.random.default_rng(0).normal(size=(2, rows))
    return pd.DataFrame({"x": x[0], "y": x[0] + x[1]})


def split_across_folds(task, values):
    return any(set(values[fold.train]) & set(values[fold.valid]) for fold in task.folds)


def test_five_positives_in_555_reach_every_fold(tmp_path):
    run = take_in(tmp_path, simple(555).assign(y=np.arange(555) < 5), target="y")
    assert all(run.task.y[part].any() for fold in run.task.folds for part in (fold.train, fold.valid))
    assert "Rare classes of 'y'" in run.notes and "'True'" in run.notes


def test_repeated_rows_share_a_fold_when_the_test_rows_are_new(tmp_path):
    table = pd.concat([simple()] * 2, ignore_index=True)
    run = take_in(tmp_path, table, simple(50)[["x"]] + 0.001, target="y")
    assert not split_across_folds(run.task, table["x"].to_numpy())


@pytest.mark.parametrize(("name", "options"), [("customer", {}), ("batch", {"group": "batch"})])
def test_a_groups_rows_share_a_fold(tmp_path, name, options):
    table = simple().assign(**{name: np.arange(200) // 5})
    run = take_in(tmp_path, table, target="y", **options)
    assert not split_across_folds(run.task, table[name].to_numpy()) and list(run.task.X) == ["x"]


def test_a_leak_is_kept_with_a_warning_until_it_is_dropped_and_an_id_is_no_feature(tmp_path):
    table = simple().sort_values("y").assign(row_id=range(200), refund=lambda t: 3 * t["y"])
    run = take_in(tmp_path, table, table.drop(columns="y"), target="y")
    assert list(run.task.X) == ["x", "refund"] and "'refund'" in run.warnings and "--drop" in run.warnings
    run = take_in(tmp_path, table, table.drop(columns="y"), target="y", drop="refund")
    assert list(run.task.X) == ["x"] and not run.warnings and list(run.prediction) == ["row_id", "y"]


def test_weights_count_in_the_prediction_and_are_no_feature(tmp_path):
    table = simple().assign(y=[0.5, 10.5] * 100, w=[9, 1] * 100)
    run = take_in(tmp_path, table, table[["x"]], target="y", weight="w")
    assert list(run.task.X) == ["x"] and float(run.prediction["y"][0]) == pytest.approx(1.5)
    with pytest.raises(InputError, match="'w' has 200 blank, negative"):
        take_in(tmp_path, table.assign(w=-1), target="y", weight="w")


@pytest.mark.parametrize("option", ["target", "drop", "group", "weight", "id"])
def test_a_mistyped_column_gets_a_suggestion(tmp_path, option):
    with pytest.raises(InputError, match="Did you mean 'customer'"):
        take_in(tmp_path, simple().assign(customer=1), **{"target": "y", option: "costumer"})


def test_new_rows_that_leave_the_decimal_mark_open_take_the_training_files(tmp_path):
    train, test = tmp_path / "train.csv", tmp_path / "test.csv"
    test.write_text("x;z\n1.250;a\n")
    for decimal, value in ((",", 1250), (".", 1.25)):
        simple().to_csv(train, index=False, sep=";", decimal=decimal)
        assert take_in(tmp_path, train, test, target="y").data.X_new["x"][0] == value
    with pytest.raises(InputError, match=r"test\.csv, 1\.250 could be.*--decimal"):
        take_in(tmp_path, simple(), test, target="y")


def test_dates_that_a_spreadsheet_respelled_in_the_test_file_are_read(tmp_path):
    days = pd.date_range("2024-01-01", periods=200)
    table = simple().assign(day=days.astype(str))
    run = take_in(tmp_path, table, table.assign(day=days.strftime("%m/%d/%Y")), target="y")
    assert list(run.data.X_new["day"]) == list(days) and not run.warnings
    with pytest.raises(InputError, match="--dayfirst or --monthfirst"):
        take_in(tmp_path, table, table.assign(day=days.strftime("%m/%d/%Y"))[:5], target="y")


def test_cells_of_the_test_file_that_cannot_be_read_are_counted(tmp_path):
    run = take_in(tmp_path, simple(), pd.DataFrame({"x": ["1.5", "n/a", "about 3", None]}), target="y")
    assert "'x' is not readable as numbers in 1 of the 4 rows" in run.warnings and "'about 3'" in run.warnings


def test_predict_warns_of_cells_that_it_cannot_read(run):
    with pytest.warns(UserWarning, match="'seen' is not readable as dates in 40 of the 40 rows"):
        run.predict(awkward_table()[1].assign(seen="last Tuesday"))
