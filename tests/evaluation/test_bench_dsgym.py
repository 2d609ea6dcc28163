import ast
import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from evaluation.model import Settings
from evaluation.suites.dsgym import DSGym
from evaluation.suites.dsgym_metrics import NUMBER, exact_match, list_match, same_text
from tests.llm.server import ScriptedServer


@pytest.fixture
def gym(bench, tmp_path, monkeypatch):
    """Runs `codeact` with a script of replies on a task of each set, and returns the output and requests."""
    task = {"context": "", "question": "What is the mean fare?", "data": ["/data/trips/fares.csv"]}
    details = {"original_id": 7, "constraints": "Round it.", "format": "@mean[value]"}
    files = {
        "data/trips/fares.csv": "fare\n10\n20\n45\n",
        "task/daeval/daeval.json": json.dumps(
            [{**task, "answer": "[['mean', '25.00']]", "metadata": details}]
        ),
        "task/QRData/qrdata.json": json.dumps(
            [{**task, "answer": "25.5", "metadata": {"reference": "p. 9"}}]
        ),
    }
    for name, content in files.items():
        (tmp_path / "data" / name).parent.mkdir(parents=True)
        (tmp_path / "data" / name).write_text(content)

    def call(replies, *more, **expected):
        with ScriptedServer(replies) as server:
            server.use(monkeypatch)
            where = ("--data", tmp_path, "--out", tmp_path / "out")
            return bench(
                "run", "--suite", "dsgym", *where, "--model", "m", *more, **expected
            ), server.requests

    return call


def test_a_task_of_each_set_is_solved_with_state_kept_between_turns(gym, rows, tmp_path):
    def model(request):
        turn = len(request.body["messages"]) // 2
        if turn == 1:
            code = "```python\nimport pandas as pd\nfares = pd.read_csv('fares.csv')\n```"
            return f"<reasoning>Load.</reasoning><python>{code}</python><answer>a guess</answer>"
        if turn == 2:
            return "<python>open('fares.csv', 'w')</python>"
        if turn == 3:
            return "<python>print(fares['fare'].mean())</python>"
        mean = re.fullmatch("<information>(.*)</information>", request.last)[1]
        return f"<answer>@mean[{mean}]</answer>" if "@mean" in request.text else f"<answer>{mean}</answer>"

    _, requests = gym(model)
    assert {name: row["score"] for name, row in rows(tmp_path / "out").items()} == {
        "daeval-7": 1,
        "qrdata-0": 1,
    }
    assert "PermissionError" in requests[2].last
    assert "Round it." in requests[0].last
    assert not any(secret in requests[at].text for at in (0, 4) for secret in ("25.", "p. 9"))


def test_a_reply_without_tags_uses_up_a_turn_and_the_last_turns_code_is_not_run(gym, rows, tmp_path):
    _, requests = gym(["Hmm.", "<python>print(1)</python>"], "--subset", "qrdata", "--option", "turns=2")
    assert "neither <python>" in requests[1].last
    assert rows(tmp_path / "out")["qrdata-0"]["error"] == "no answer in 2 turns"


def test_the_shortcut_filter_lists_what_is_answered_without_data(gym):
    look = "<python>import os; print(os.path.exists('fares.csv'))</python>"
    printed, requests = gym(["<answer>@mean[3]</answer>", look, "<answer>25</answer>"], "--withhold-data")
    assert requests[2].last == "<information>False</information>"
    assert "Answered without their data (1 of 2): qrdata-0" in printed.out


@pytest.mark.parametrize(("subset", "cause"), [("discoverybench", "LLM judge"), ("dspredict", "Kaggle")])
def test_sets_without_a_local_metric_are_refused_by_name(gym, subset, cause):
    assert cause in gym([], "--subset", subset, status=2)[0].err


@pytest.mark.parametrize(
    ("answer", "truth", "right"),
    [
        (" Yes ", "yes", True),
        ("102.9", "100", True),
        ("103", "100", False),
        ("0.02", "0", True),
        ("['B', 'a']", "['a', 'b']", True),
        ("50.1%", "50%", False),
        ("nan", "1", False),
    ],
)
def test_exact_match(answer, truth, right):
    assert exact_match(answer, truth, 0.03) is right


def test_no_tolerance_means_the_same_text():
    assert not exact_match("1.0", "1", 0.0)
    assert not same_text("1.0", "1")


@pytest.mark.parametrize(
    ("answer", "right"),
    [
        ("@kind[linear], @r[0.5]", True),
        ("@r[about .50 or 7] @kind[linear]", True),
        ("@r[0.51] @kind[linear]", False),
        ("@r[0.5] @kind[Linear]", False),
        ("@r[0.5]", False),
        ("@r[0.5] @r[0.5] @kind[linear]", False),
    ],
)
def test_list_match(answer, right):
    assert list_match(answer, "[['r', '0.50'], ['kind', 'linear']]") is right


@pytest.mark.skipif("PRISM_TEST_DSGYM" not in os.environ, reason="set PRISM_TEST_DSGYM to a clone of DSGym")
def test_the_real_tasks_own_answers_score_one_and_altered_ones_zero(tmp_path):
    def altered(value):
        return (
            NUMBER.sub(lambda n: str(2 * abs(float(n[0])) + 1), value)
            if NUMBER.search(value)
            else f"{value}?"
        )

    suite = DSGym(Path(os.environ["PRISM_TEST_DSGYM"]), Settings())
    tasks = suite.tasks("daeval") + suite.tasks("qrdata")
    assert Counter(task.type for task in tasks) == {"DAEval": 181, "QRData": 251}
    for task in tasks:
        truth = suite.truths[task.name]
        for change, expected in ((str, 1), (altered, 0)):
            if task.variant == "daeval":
                answer = " ".join(f"@{key}[{change(value)}]" for key, value in ast.literal_eval(truth))
            else:
                answer = change(truth)
            (tmp_path / "answer.txt").write_text(answer, encoding="utf-8")
            assert suite.score(task, tmp_path).value == expected, task.name
