import csv
import io
import itertools
import json
from dataclasses import asdict

import numpy as np
import pytest

from evaluation.model import Settings


@pytest.fixture
def folder(tmp_path):
    """A results folder from each task's error, where None is a failure. The naive error is 10."""
    numbers = itertools.count()

    def write(solver, errors, **settings):
        path = tmp_path / f"run-{next(numbers)}"
        path.mkdir()
        conditions = asdict(Settings(**{"suite": "real", "solver": solver, **settings}))
        (path / "bench.json").write_text(json.dumps({"format": 1, "conditions": conditions}))
        with (path / "results.jsonl").open("w") as file:
            for name, error in errors.items():
                row = {"task": name, "variant": "table", "type": "table", "seconds": 2.0, "score": 0.0}
                row |= {"metric": "rmse", "test_error": error, "naive_error": 10, "valid": error is not None}
                print(json.dumps(row), file=file)
        return path

    return write


@pytest.fixture
def duels(bench):
    def read(*arguments):
        lines = csv.DictReader(io.StringIO(bench("compare", *arguments, "--format", "csv").out))
        return {line["against"]: line for line in lines}

    return read


@pytest.fixture
def peers(tmp_path):
    lines = ["task,metric,solver,budget,error", "a,rmse,x,60,2", "b,rmse,x,60,8", "a,rmse,x,300,1"]
    (tmp_path / "peers.csv").write_text("\n".join([*lines, "a,rmse,y,60,", "a,mae,z,60,1"]))
    return tmp_path / "peers.csv"


def figures(line, *names):
    return pytest.approx([float(line[name]) for name in names], abs=1e-3)


def test_seeds_are_averaged_and_ratios_are_paired_on_the_shared_tasks(bench, folder, duels):
    runs = [
        folder("prism", {"a": 1, "b": 3, "c": 1, "d": 4, "e": 1}),
        folder("prism", {"a": 3, "b": 3, "c": 1, "d": 4, "e": 1}, seed=1),
        folder("lightgbm", {"a": 4, "b": 3.001, "c": 8, "d": 2}),
    ]
    line = duels(*runs)["lightgbm"]
    assert figures(line, "geometric_mean", "median", "worst") == [0.125**0.25, 0.5**0.5, 2]
    assert figures(line, "tasks", "wins", "ties", "losses") == [4, 2, 1, 1]
    assert "leave out 1 task that only one" in bench("compare", *runs).out
    assert figures(duels(*runs, "--tasks", "c")["lightgbm"], "geometric_mean") == [0.125]


def test_the_interval_is_as_wide_as_theory_says_whatever_the_units(folder, duels):
    rng = np.random.default_rng(0)
    units, logs = 10 ** rng.uniform(-3, 3, 200), rng.normal(0, 0.5, 200)
    ours, theirs = ({str(n): error for n, error in enumerate(side)} for side in (units * np.exp(logs), units))
    line = duels(folder("prism", ours), folder("lightgbm", theirs))["lightgbm"]
    width = np.log(float(line["geometric_mean_high"]) / float(line["geometric_mean_low"]))
    assert width == pytest.approx(2 * 1.96 * logs.std() / 200**0.5, rel=0.05)
    assert float(line["median_low"]) < np.exp(np.median(logs)) < float(line["median_high"])


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"), [(None, 5, 4), (None, 50, 2), (None, None, 1), (0, 0, 1), (1, 0, 1000)]
)
def test_a_failure_loses_to_any_valid_prediction_and_zero_is_finite(folder, duels, ours, theirs, expected):
    line = duels(folder("prism", {"a": ours}), folder("lightgbm", {"a": theirs}))["lightgbm"]
    assert figures(line, "geometric_mean", "losses") == [expected, expected > 1]


def test_reference_errors_are_entrants_in_any_place(folder, duels, peers):
    run = folder("prism", {"a": 1, "b": 1, "c": 1})
    assert list(duels(run, f"{peers}:x")) == ["x@60 (peers.csv)", "x@300 (peers.csv)"]
    (line,) = duels(run, f"{peers}:x@60").values()
    assert figures(line, "tasks", "geometric_mean") == [2, 0.25]
    assert figures(duels(f"{peers}:x@60", run)["prism"], "geometric_mean") == [4]
    assert figures(duels(f"{peers}:y", f"{peers}:x@60")["x@60 (peers.csv)"], "losses") == [1]


def test_what_cannot_be_compared_is_refused(bench, folder, peers, tmp_path):
    (tmp_path / "short.csv").write_text("task,error\n")
    (tmp_path / "odd.csv").write_text("task,metric,solver,budget,error\na,rmse,x,60,low\n")
    for source, cause in [
        (f"{peers}:x@5", "the file has x@60, x@300"),
        (f"{peers}:z", "different metrics: mae, rmse"),
        (tmp_path / "short.csv", "no column 'metric'"),
        (tmp_path / "odd.csv", "line 2 of"),
        (tmp_path / "absent.csv", "cannot be read"),
        (folder("lightgbm", {"b": 1}), "no scored task in common"),
        (folder("lightgbm", {"a": 1}, suite="dare"), "different suites"),
    ]:
        assert cause in bench("compare", folder("prism", {"a": 1}), source, status=2).err


def test_every_format_has_the_ratio_and_keeps_names_as_text(bench, folder, tmp_path):
    runs = [folder("a|b<i>", {"<script>": 1}), folder("lightgbm", {"<script>": 8})]
    printed = bench("compare", *runs, "--out", tmp_path / "page.html", "--out", tmp_path / "table.md").out
    page, markdown = (tmp_path / "page.html").read_text(), (tmp_path / "table.md").read_text()
    assert all("0.125" in text for text in (printed, page, markdown))
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<i>" not in page
    assert r"| a\|b\<i\> |" in markdown


def test_a_run_from_before_an_option_existed_is_still_a_repeat(folder, duels):
    old = folder("autogluon", {"a": 1}, options={"presets": "best"})
    new = folder("autogluon", {"a": 3}, options={"presets": "best", "dynamic-stacking": ""}, seed=1)
    (line,) = duels(folder("prism", {"a": 1}), old, new).values()
    assert figures(line, "geometric_mean") == [0.5]
