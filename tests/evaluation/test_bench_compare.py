import csv
import io
import itertools
import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.compare.analysis import bootstrap
from evaluation.model import Settings


@pytest.fixture
def folder(tmp_path):
    """A results folder from a string of task names and their scores; a dict stands for a whole row."""
    numbers = itertools.count()

    def write(solver, names, scores, **settings):
        path = tmp_path / f"run-{next(numbers)}"
        path.mkdir()
        manifest = {"format": 1, "conditions": asdict(Settings(solver=solver, **settings))}
        (path / "bench.json").write_text(json.dumps(manifest))
        with (path / "results.jsonl").open("w") as file:
            for name, score in zip(names, scores, strict=True):
                row = {"task": name, "variant": "mm", "type": "reg-MM", "seconds": 2.0, "valid": True}
                print(json.dumps(row | (score if isinstance(score, dict) else {"score": score})), file=file)
        return path

    return write


def overall(printed):
    return {
        line["solver"]: line for line in csv.DictReader(io.StringIO(printed.out)) if line["type"] == "all"
    }


def test_seeds_are_averaged_and_gains_are_paired_on_the_tasks_in_common(bench, folder):
    failed = {"score": 0, "valid": False, "error": "KeyError: 'y'", "tokens": 900}
    runs = [
        folder("prism", "abcd", [0.8, 0.5, 0.2, 1.0]),
        folder("prism", "abcd", [1.0, 0.5, 0.4, 1.0], seed=1),
        folder("aide", "abc", [failed, 0.5, 0.4]),
    ]
    printed = bench("compare", *runs, "--format", "csv")
    ours, theirs = overall(printed).values()
    assert float(ours["score"]) == pytest.approx(170 / 3, abs=1e-3)
    expected = {"tasks": 3, "gain": 80 / 3, "wins": 1, "ties": 1, "losses": 1, "tokens_per_task": 300}
    assert {name: float(theirs[name]) for name in expected} == pytest.approx(expected, abs=1e-3)
    assert float(theirs["valid_percent"]) == pytest.approx(200 / 3, abs=1e-3)
    assert "1 task that some entrants did not run" in printed.err
    assert "aide    KeyError      1" in bench("compare", *runs).out
    assert overall(bench("compare", *runs, "--format", "csv", "--tasks", "b"))["aide"]["gain"] == "0.0"


def test_unlike_settings_and_a_failed_llm_are_pointed_out(bench, folder):
    rescued = {"score": 0.9, "llm_failure": "timed out"}
    runs = [
        folder("prism", "ab", [rescued, 0.5], model="m", budget=60),
        folder("aide", "ab", [1, 1], model="m"),
    ]
    text = bench("compare", *runs).out
    assert "The runs differ in budget: 60 for prism (m); 300.0 for aide (m)." in text
    assert "With them counted 0, its mean is 25.00." in text


def test_presets_and_reruns_of_one_solver_stay_apart(bench, folder):
    runs = [folder("autogluon", "ab", [1, 0], options={"presets": name}) for name in ("best", "good", "good")]
    labels = list(overall(bench("compare", *runs, "--format", "csv")))
    assert labels == ["autogluon (best)", *(f"autogluon (good) [{run}]" for run in runs[1:])]


def test_names_stay_text_in_every_format(bench, folder, tmp_path):
    run = folder("a|b<i>", ["<script>alert(1)</script>", "1.5"], [0.5, 1])
    bench("compare", run, "--out", tmp_path / "page.html", "--out", tmp_path / "table.md")
    page = (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<i>" not in page
    assert r"| a\|b\<i\> | 1 | 75.00 |" in (tmp_path / "table.md").read_text()


def test_runs_that_cannot_be_compared_are_refused(bench, folder, tmp_path):
    one = folder("prism", "a", [1])
    for arguments, cause in [
        ([folder("aide", "b", [1])], "no scored task in common"),
        ([folder("direct", "a", [1], suite="ds1000")], "different suites"),
        ([tmp_path], "no bench.json"),
        (["--out", tmp_path / "table.pdf"], "must end in"),
        (["--tasks", "z"], "no task named z"),
    ]:
        assert cause in bench("compare", one, *arguments, status=2).err


def test_the_interval_is_as_wide_as_theory_says_and_variants_of_a_dataset_count_once():
    values = np.random.default_rng(0).normal(size=200)
    names = list(map(str, range(200)))
    single = bootstrap(list(values), names)
    assert single.high - single.low == pytest.approx(2 * 1.96 * values.std() / 200**0.5, rel=0.05)
    assert bootstrap([*values, *values], names * 2) == pytest.approx(single)


@given(st.lists(st.floats(0, 100), min_size=2, max_size=12))
def test_an_interval_lies_within_the_scores(scores):
    estimate = bootstrap(scores, list(map(str, range(len(scores)))))
    assert min(scores) - 1e-9 <= estimate.low <= estimate.high <= max(scores) + 1e-9
