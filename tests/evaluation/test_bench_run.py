import json
import shutil
import subprocess

import psutil
import pytest

from evaluation.masking import can_mask
from tests.evaluation.plugins import PACKAGE
from tests.llm.server import ScriptedServer, error, fenced


@pytest.fixture(autouse=True)
def from_the_project_root(monkeypatch, request):
    monkeypatch.chdir(request.config.rootpath)


def test_a_solver_gets_the_needed_files_alone_and_cannot_set_its_score(run, rows, tmp_path):
    printed = run(f"{PACKAGE}:line", "--workers", 2, "--threads", 1)
    results = rows(tmp_path / "out")
    assert sorted(results) == ["a", "b", "c"]
    for name, row in results.items():
        assert row["files"] == ["metadata.txt", "train_v2.csv", "val_v2.csv"]
        assert 0.98 < row["score"] < 1
        assert (row["variant"], row["cpus"]) == ("mm", 1)
        assert (tmp_path / "out" / "v2" / name / "prediction.csv").exists()
    assert printed.out.split()[:2] == ["reg-MM", "all"]


def test_a_failed_task_counts_zero_and_stops_nothing(run, bench, rows, tmp_path):
    printed = run(f"{PACKAGE}:unreliable")
    a, b, c = rows(tmp_path / "out").values()
    assert (a["score"], a["error"]) == (0, "RuntimeError: out of ideas")
    assert (b["score"], b["error"]) == (0, "the solver exited with status 9")
    mean = f"{100 * c['score'] / 3:.2f}"
    assert mean in printed.out
    assert mean in bench("score", tmp_path / "out").out


def test_another_agents_folder_is_scored_on_the_whole_subset(bench, lines, tmp_path):
    (tmp_path / "v2" / "a").mkdir(parents=True)
    shutil.copy(lines / "databases/a/verify/ground_truth.csv", tmp_path / "v2/a/prediction.csv")
    scored = json.loads(bench("score", tmp_path, "--data", lines, "--json").out)
    assert [row["score"] for row in scored] == [1, 0, 0]


def test_a_run_resumes_after_a_torn_line_and_only_under_the_same_settings(run, rows, tmp_path):
    run(f"{PACKAGE}:line", "--tasks", "a")
    before = rows(tmp_path / "out")["a"]
    with (tmp_path / "out" / "results.jsonl").open("a") as file:
        file.write('{"task": "b", "vari')
    assert "Resuming: 1 of 3" in run(f"{PACKAGE}:line").err
    assert len((tmp_path / "out" / "results.jsonl").read_text().splitlines()) == 3
    assert rows(tmp_path / "out")["a"] == before
    assert "seed was 0 and is now 1" in run(f"{PACKAGE}:line", "--seed", 1, status=2).err
    conditions = json.loads((tmp_path / "out" / "bench.json").read_text())["conditions"]
    assert all(conditions[name] for name in ("code", "skills", "isolation", "data"))


def test_the_time_limit_ends_a_solver_and_its_processes_and_keeps_its_output(run, rows, tmp_path):
    run(f"{PACKAGE}:endless", "--tasks", "a", "--budget", 6)
    row = rows(tmp_path / "out")["a"]
    assert row["error"] == "stopped at the time limit"
    assert row["score"] > 0.98
    assert not psutil.pid_exists(row["helper"]) or psutil.Process(row["helper"]).status() == "zombie"


@pytest.mark.skipif(not can_mask(), reason="needs a working bubblewrap")
def test_a_plug_in_cannot_see_the_answers_and_can_still_open_a_sandbox(run, rows, lines, tmp_path):
    truth = lines / "databases/a/verify/ground_truth.csv"
    run(f"{PACKAGE}:cheat", "--tasks", "a", "--option", f"truth={truth}")
    row = rows(tmp_path / "out")["a"]
    assert truth.exists()
    assert (row["found"], row["sum"], row["isolates"]) == (False, 3, True)


PEEKING_BLOCK = '''# stage: model
# name: peeking-line
"""A straight line, which refuses to be fitted where it can see an answer."""
import os

from sklearn.linear_model import LinearRegression


def build(ctx):
    for path in {paths!r}:
        try:
            os.close(os.open(path, os.O_RDONLY))
        except OSError:
            continue
        raise RuntimeError("the answers are in reach")
    return LinearRegression()'''


def test_a_block_cannot_read_the_ground_truth(run, rows, lines, tmp_path, monkeypatch):
    monkeypatch.setenv("PRISM_EMBEDDER", "none")
    task = lines / "databases" / "a"
    paths = [task / "verify" / "ground_truth.csv", task / "source" / "train_v1_no_err.csv"]
    assert all(path.exists() for path in paths)
    with ScriptedServer(then=fenced(PEEKING_BLOCK.format(paths=list(map(str, paths))))) as server:
        server.use(monkeypatch)
        run("prism-llm-only", "--tasks", "a", "--model", "scripted", "--trials", 1, "--token-cap", 900_000)
    row = rows(tmp_path / "out")["a"]
    assert str(paths[0]) in (tmp_path / "out/v2/a/pipeline.py").read_text()
    assert row["score"] > 0.98
    assert not row["llm_failure"]
    assert row["tokens"] >= 120 * len(server.requests) > 0


def test_default_lightgbm_learns_the_built_in_wine_task(bench, rows, tmp_path):
    bench("run", "--solver", "lightgbm", "--subset", "mm", "--tasks", "wine", "--out", tmp_path / "out")
    assert rows(tmp_path / "out")["wine"]["score"] > 0.85


def test_the_agent_follows_a_built_in_tasks_instructions_exactly(bench, rows, tmp_path):
    bench("run", "--subset", "if", "--tasks", "diabetes", "--out", tmp_path / "out")
    assert rows(tmp_path / "out")["diabetes"]["score"] == 1


def test_an_ablation_reaches_the_agent_as_its_strategy(run, rows, tmp_path):
    run("prism-no-refinement", "--tasks", "a", "--trials", 1, "--seed", 4)
    settings = json.loads((tmp_path / "out/v2/a/run.json").read_text())["settings"]
    assert (settings["strategy"], settings["seed"], settings["metric"]) == ("no-refinement", 4, "r2")
    assert rows(tmp_path / "out")["a"]["score"] > 0.8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nobody"], "prism, prism-no-profile"),
        (["no.such:thing"], "cannot be loaded"),
        (["aide"], "add --model"),
        (["lightgbm", "--model", "m"], "uses no LLM"),
        (["lightgbm", "--tasks", "a,z"], "no task named z"),
        (["lightgbm", "--budget", "0"], "positive"),
        (["lightgbm", "--option", "depth=3"], "no option 'depth'"),
        (["aide", "--model", "m", "--option", "steps=many"], "whole number"),
        (["autogluon", "--option", "python=/no/such/python"], "has no AutoGluon"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(run, tmp_path, arguments, cause):
    assert cause in run(*arguments, status=2).err
    assert not (tmp_path / "out").exists()


def test_a_rejected_key_is_found_before_the_first_task(run, tmp_path, monkeypatch):
    with ScriptedServer(then=error(401), script_check=True) as server:
        server.use(monkeypatch)
        assert "OPENAI_API_KEY" in run("aide", "--model", "scripted", status=2).err
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_files_is_left_alone(run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "notes.txt").write_text("mine")
    assert "did not write" in run("lightgbm", status=2).err
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["notes.txt"]


def test_fetch_clones_the_benchmark_and_names_its_data(bench, lines, tmp_path):
    origin = tmp_path / "origin"
    shutil.copytree(lines, origin / "data" / "eval")
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "tasks"]):
        subprocess.run([*git, *step], check=True)
    for _ in range(2):
        printed = bench("fetch", tmp_path / "clone", "--url", origin.as_uri()).out
        assert printed.strip() == str((tmp_path / "clone" / "data" / "eval").resolve())
    failed = bench("fetch", tmp_path / "other", "--url", (tmp_path / "nothing").as_uri(), status=2)
    assert "could not clone" in failed.err
    assert not (tmp_path / "other").exists()
