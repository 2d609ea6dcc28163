"""From a solution's files to cases, through Batch files or an LLM."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills_kb import Library, SkillError
from skills_kb.cases import Case, read_cases, write_cases
from skills_kb.distill.documents import read_document
from skills_kb.distill.excerpt import excerpt
from skills_kb.manage import write_files
from tests.kb.parts import FIELDS, notebook, write_skill
from tests.llm.server import ScriptedServer, error

WRITE_UP = """\
Home
Competitions
Solution Writeup · 2nd place

The prices had a very long tail, so we trained every model on the logarithm of
the price. That took our error from 0.142 to 0.131.

Author
A reader says that stacking would have been better.
"""
CODE = "import pandas as pd\nprint(df.shape)\ndf['room_size'] = df['area'] / df['rooms']\n"
LIST = "competition,year,place,url,folder\nhomes,2024,2,https://example.org/homes,entry\n"
LOG = {
    "skill": "log-target",
    "situation": "House prices, of which a few are enormous.",
    "action": "Fitted on log prices.",
    "gain": "0.142 to 0.131",
    "challenges": ["skewed-target", "made-up"],
    "quote": "we trained every model on the logarithm of the price",
}
RATIO = LOG | {
    "skill": "pairwise-arithmetic",
    "gain": None,
    "quote": "df['room_size'] = df['area'] / df['rooms']",
}


def answer(*cases):
    return json.dumps({"task": "regression", "cases": cases})


@pytest.fixture
def through_batch(skills_command, tmp_path):
    """Writes the prompts, answers them, and reads the replies back. It returns the prompt and the report."""
    files = {"entry/story.txt": WRITE_UP, "entry/fit.ipynb": notebook("x = 1", CODE), "list.csv": LIST}
    write_files(tmp_path, files)

    def run(*cases):
        assert skills_command("distill", "list.csv", "--model", "m", "--batch-out", "asked.jsonl")[0] == 0
        (request,) = map(json.loads, (tmp_path / "asked.jsonl").read_text().splitlines())
        assert (request["method"], request["url"], request["body"]["model"]) == (
            "POST",
            "/v1/chat/completions",
            "m",
        )
        body = {"choices": [{"message": {"content": answer(*cases)}}]}
        reply = {"custom_id": request["custom_id"], "response": {"status_code": 200, "body": body}}
        expired = {"custom_id": request["custom_id"], "response": None, "error": {"code": "batch_expired"}}
        (tmp_path / "replies.jsonl").write_text(f"{json.dumps(reply)}\n{json.dumps(expired)}\n")
        status, report, _ = skills_command("distill", "list.csv", "--batch-in", "replies.jsonl")
        assert status == 0
        return request["body"]["messages"][1]["content"], report

    return run


def test_a_write_up_and_its_code_become_cited_cases(through_batch, skills_command, home):
    prompt, report = through_batch(LOG, RATIO | {"params": {"rooms": 1, "invented": 77}})
    assert "very long tail" in prompt and "df['room_size']" in prompt
    assert not [idle for idle in ("Competitions", "stacking", "import", "print") if idle in prompt]
    assert "2 kept from 1 solution, 0 rejected" in report
    listed = {skill["name"]: skill["cases"] for skill in json.loads(skills_command("list", "--json")[1])}
    log, ratio = listed["log-target"][-1], listed["pairwise-arithmetic"][-1]
    cited = {"competition": "homes", "year": "2024", "place": "2", "url": "https://example.org/homes"}
    assert log["source"] == cited | {"file": "story.txt", "at": "line 5"}
    assert (log["stage"], log["gain"], log["challenges"]) == ("target", "0.142 to 0.131", ["skewed-target"])
    assert (ratio["source"]["at"], ratio["params"]) == ("cell 2, line 3", {"rooms": 1})
    assert not [path for path in home.rglob("*.jsonl") if "logarithm" in path.read_text()]
    before = {path: path.read_bytes() for path in home.rglob("*.jsonl")}
    skills_command("distill", "list.csv", "--batch-in", "replies.jsonl")
    assert before == {path: path.read_bytes() for path in home.rglob("*.jsonl")}
    assert "nothing to ask" in skills_command("distill", "list.csv", "--model", "m", "--batch-out", "more")[2]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"quote": "stacking would have been better"}, "quote is not in the source"),
        ({"quote": "the price"}, "too short"),
        ({"action": "They TRAINED every model, on the logarithm of prices."}, "copies"),
        ({"gain": "0.011 better"}, "figure of its gain"),
        ({"skill": "../up", "stage": "target"}, "neither a known skill"),
        ({"skill": "unheard-of"}, "neither a known skill"),
        ({"situation": None}, "missing"),
        ({"skill": "pairwise-arithmetic"}, "already has a case"),
    ],
)
def test_a_case_that_the_source_does_not_bear_out_is_rejected(through_batch, change, reason):
    report = through_batch(RATIO, LOG | change)[1]
    assert "1 kept from 1 solution, 1 rejected" in report and reason in report


def test_cases_without_a_skill_wait_for_one(through_batch, skills_command, home):
    assert "lunar-wave" in through_batch(RATIO | {"skill": "lunar-wave", "stage": "features"})[1]
    write_skill(home, "lunar-wave")
    shown = skills_command("show", "lunar-wave")[1]
    assert "Fitted on log prices. (place 2, homes, 2024)" in shown and "fit.ipynb, cell 2, line 3" in shown


def test_an_llm_writes_the_cases_and_the_skill_that_they_lack(skills_command, home, tmp_path, monkeypatch):
    write_files(
        tmp_path, {"story.md": WRITE_UP, "thanks.md": "Thank you all for a fine competition this month."}
    )
    replies = [answer(LOG | {"skill": "moon", "stage": "features"}), answer(), json.dumps(FIELDS)]
    with ScriptedServer(replies, then=error(401)) as server:
        server.use(monkeypatch)
        for _ in range(2):
            assert skills_command("distill", "story.md", "thanks.md", "--cases", "--model", "m")[0] == 0
    assert len(server.requests) == 3 and LOG["action"] in server.requests[2].last
    assert [path.relative_to(home).as_posix() for path in home.rglob("*.jsonl")] == ["tide-wave/cases.jsonl"]
    assert [case.action for case in Library.load().cases("tide-wave")] == [LOG["action"]]


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({"list.csv": LIST.replace(",", ";")}, ["--model", "m"], "separated by commas"),
        ({"list.csv": LIST}, ["--model", "m"], "does not exist"),
        ({"list.csv": LIST, "entry/a.py": CODE}, [], "--model"),
        (
            {"list.csv": LIST, "entry/a.py": CODE, "r": '{"custom_id": "a"}'},
            ["--batch-in", "r"],
            "line 1 of r",
        ),
    ],
)
def test_bad_input_is_named(skills_command, tmp_path, files, arguments, message):
    write_files(tmp_path, files)
    status, _, said = skills_command("distill", "list.csv", *arguments)
    assert status == 2 and message in said


def test_a_plain_idea_outlasts_pages_of_routine(tmp_path):
    routine = "".join(f"model{n} = lgb.train(params, fold{n}, valid_sets=[held{n}])\n\n" for n in range(400))
    (tmp_path / "a.py").write_text(f"{routine}def more(df):\n    {CODE.splitlines()[-1]}\n{routine}")
    chosen = excerpt([read_document(tmp_path / "a.py", "a.py")], 1500)
    assert "room_size" in chosen and "lgb.train" in chosen and len(chosen) < 1600


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_text_survives_the_file(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("cases") / "cases.jsonl"
    case = Case("mine", "model", "regression", text, text, {"file": text}, params={text: text})
    write_cases(path, [case])
    assert read_cases(path, "mine") == [case]


def test_a_damaged_case_is_named(home):
    (write_skill(home, "mine") / "cases.jsonl").write_text('\n{"stage": "model"}\n')
    with pytest.raises(SkillError, match=r"line 2 of .*cases.jsonl is not a case"):
        Library.load().cases("mine")
