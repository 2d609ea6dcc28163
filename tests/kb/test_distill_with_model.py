import json

import pytest

from skills_kb import Library
from skills_kb.evidence import evidence_for
from tests.kb.parts import DRAFT, FIELDS, WAVE, reply
from tests.llm.server import ScriptedServer, error


@pytest.fixture
def distil(skills_command, tmp_path, monkeypatch):
    (tmp_path / "tides.py").write_text(DRAFT)

    def run(*replies):
        with ScriptedServer(replies, then=error(401)) as server:
            server.use(monkeypatch)
            return *skills_command("distill", "tides.py", "--model", "scripted"), server.requests

    return run


def test_a_skill_that_never_passes_stays_out_and_is_not_paid_for_twice(distil, home):
    bad = reply(block=WAVE.replace("def build", "import prism\ndef build"))
    status, report, _, requests = distil("I cannot say.", reply(FIELDS | {"name": "../up"}), bad)
    assert status == 0 and "refused: scripts/block.py: it imports PRISM" in report
    assert "no JSON object" in requests[1].last and "lower-case" in requests[2].last
    assert not Library.load(builtin=False).skills
    assert "Not admitted" in (home / "drafts.md").read_text()
    assert distil()[3] == []


@pytest.mark.parametrize("how", ["said", "reworded"])
def test_a_near_duplicate_becomes_evidence_for_the_known_skill(distil, home, how):
    known = Library.load().get("count-encoding")
    twin = FIELDS | {"description": f"Simply {known.description}"}
    report = distil(json.dumps({"same_as": known.name}) if how == "said" else reply(twin))[1]
    assert "merged: count-encoding" in report and "Drafts: 0" in report
    assert [seen["file"] for seen in evidence_for(known.name, [home])] == ["tides.py"]
    assert not Library.load(builtin=False).skills


def test_after_an_outage_the_same_command_goes_on(distil):
    status, _, message, _ = distil()
    assert status == 1 and "Run the same command" in message
    advice = FIELDS | {"stage": "validation", "priority": "1", "starter": "true"}
    assert "added: tide-wave" in distil(json.dumps(advice))[1]
    skill = Library.load().get("tide-wave")
    assert (skill.executable, skill.starter, skill.priority) == (False, False, 0.4)
