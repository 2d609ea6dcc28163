"""A benchmark's tasks, results and trajectories from an earlier release give the same answers."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

from evaluation import reward
from tests.promises.history import since


def test_results_are_scored_again_as_they_were(stored, shell):
    rows = json.loads(shell("prism-bench score bench/lightgbm --data suite --json").out)
    for row, was in zip(rows, stored["bench"]["rows"], strict=True):
        assert (row["task"], row["variant"]) == (was["task"], was["variant"])
        assert row["score"] == pytest.approx(was["score"])
    answer = "bench/lightgbm/v2/houses/prediction.csv"
    assert reward(answer, data="suite", task="houses", variant="mm") == pytest.approx(
        stored["bench"]["reward"]
    )


def assert_same_columns(table, earlier):
    found, expected = (pd.read_csv(io.StringIO(text)) for text in (table, earlier))
    pd.testing.assert_frame_equal(found[list(expected)], expected)


def test_results_are_compared_as_they_were(stored, shell):
    table = shell("prism-bench compare bench/lightgbm bench/tool-agent --format csv").out
    assert_same_columns(table, stored["bench"]["comparison"])


@since("v2")
def test_a_real_task_is_scored_and_compared_as_it_was(stored, shell):
    (row,) = json.loads(shell("prism-bench score bench/real --suite real --data tasks --json").out)
    was = json.loads(Path("bench/real/results.jsonl").read_text(encoding="utf-8"))
    assert row["test_error"] == pytest.approx(was["test_error"])
    assert_same_columns(shell(stored["real"]["compare"]).out, stored["real"]["comparison"])


def test_trajectories_are_exported_as_they_were(stored, shell):
    chats = map(json.loads, shell("prism-bench export bench/tool-agent").out.splitlines())
    for chat, was in zip(chats, stored["bench"]["trajectories"], strict=True):
        assert (chat["messages"], chat["tools"]) == (was["messages"], was["tools"])
        assert was["metadata"].items() <= chat["metadata"].items()


def test_results_resume_unless_the_code_has_changed(stored, shell):
    """Scores from two versions of the code are never mixed, but the folder's format must be no obstacle."""
    line, folder = stored["bench"]["command"], Path("bench/lightgbm")
    results = (folder / "results.jsonl").read_bytes()
    shell(f"{line} --out today")
    today, manifest = (json.loads((path / "bench.json").read_text()) for path in (Path("today"), folder))
    if manifest["conditions"]["code"] != today["conditions"]["code"]:
        assert "code was" in shell(f"{line} --out {folder}", 2).err

    for name in ("code", "skills", "libraries", "isolation"):
        manifest["conditions"][name] = today["conditions"][name]
    (folder / "bench.json").write_text(json.dumps(manifest))
    shell(f"{line} --out {folder}")
    assert (folder / "results.jsonl").read_bytes() == results
