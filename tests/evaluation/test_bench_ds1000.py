import gzip
import json

import pytest

from evaluation.suites.ds1000 import extract_solution
from tests.llm.server import ScriptedServer

TESTS = """
exec_context = "def f(a):\\n[insert]\\nresult = f([3, 1, 2])"


def test_execution(solution):
    made = {}
    exec(exec_context.replace("[insert]", solution), made)
    assert made["result"] == [1, 2, 3], "only the tests know this"


def test_string(solution):
    assert "for" not in solution
"""
RIGHT = "    return sorted(a)"


def write_problems(folder, references):
    problems = [
        {
            "prompt": f"Problem {number}: sort a list.\ndef f(a):\n    ### BEGIN SOLUTION",
            "reference_code": reference,
            "code_context": TESTS,
            "metadata": {"problem_id": number, "library": "Numpy"},
        }
        for number, reference in enumerate(references)
    ]
    (folder / "ds1000.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, problems)).encode()))
    return "run", "--suite", "ds1000", "--data", folder, "--out", folder / "out"


def test_an_answer_must_pass_its_tests_and_surface_checks(bench, rows, tmp_path):
    answers = [
        f"```python\n{RIGHT}\n```\nThat sorts it.",
        "    return a",
        "    return [x for x in sorted(a)]",
        "    raise SystemExit(0)",
        "    import os; os._exit(0)",
        RIGHT,
    ]
    command = write_problems(tmp_path, [RIGHT] * 5 + ["    import a_library_of_old", RIGHT])
    (tmp_path / "answers.jsonl").write_text("\n".join(json.dumps({"code": [code]}) for code in answers))
    printed = bench(*command, "--answers", tmp_path / "answers.jsonl").out
    assert [row["score"] for row in rows(tmp_path / "out").values()] == [1, 0, 0, 0, 0, None, 0]
    assert "16.67" in printed
    assert "1 of 7 tasks cannot be scored here" in printed


def test_the_model_sees_the_prompt_and_never_the_tests(bench, rows, tmp_path, monkeypatch):
    with ScriptedServer([f"<code>\n{RIGHT}\n</code>\nMore talk."]) as server:
        server.use(monkeypatch)
        bench(*write_problems(tmp_path, [RIGHT]), "--model", "scripted")
    (request,) = server.requests
    assert request.last.startswith("Problem 0")
    assert "only the tests know" not in json.dumps(request.body)
    assert rows(tmp_path / "out")["0"]["score"] == 1


@pytest.mark.parametrize(
    ("answer", "solution"),
    [
        ("<code>\n  x = 1\n</code>y", "\n  x = 1\n"),
        ("x = 1\nEND SOLUTION\ny", "x = 1"),
        ("Try:\n```python\nx\n```", "Try:\n\nx\n"),
        ("```\nx = 1\n```", ""),
    ],
)
def test_answers_are_cut_as_the_benchmark_cuts_them(answer, solution):
    assert extract_solution(answer) == solution


def test_bad_requests_name_their_cause(bench, tmp_path):
    command = write_problems(tmp_path, [RIGHT])
    (good := tmp_path / "good.jsonl").write_text('{"code": "x"}')
    (bad := tmp_path / "bad.jsonl").write_text('{"text": "x"}')
    assert "needs --model NAME, or saved answers" in bench(*command, status=2).err
    assert "with `code`" in bench(*command, "--answers", bad, status=2).err
    assert "unknown subset" in bench(*command, "--answers", good, "--subset", "polars", status=2).err
    assert "not a Python interpreter" in bench(*command, "--answers", good, "--python", bad, status=2).err


def test_a_sample_of_the_published_answers(bench, rows, shared, tmp_path):
    """These score the same with today's libraries as with the benchmark's pinned ones."""
    expected = {"0": 1, "291": 1, "292": 1, "711": 0, "712": 0}
    data = ("--data", shared / "ds1000", "--answers", shared / "ds1000" / "gpt-4-0613-answers.jsonl")
    bench("run", "--suite", "ds1000", *data, "--tasks", ",".join(expected), "--out", tmp_path / "out")
    assert {name: row["score"] for name, row in rows(tmp_path / "out").items()} == expected
