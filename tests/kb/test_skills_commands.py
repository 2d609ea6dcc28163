import json

import pytest

from skills_kb import Library
from tests.kb.parts import features_block, write_skill


@pytest.fixture(autouse=True)
def keywords_only(monkeypatch):
    monkeypatch.setenv("PRISM_EMBEDDER", "none")


def test_a_skill_is_made_added_found_and_removed(skills_command, home):
    assert skills_command("new", "quokka-ratio")[0] == 0
    assert skills_command("add", "quokka-ratio")[:2] == (0, f"Added {home / 'quokka-ratio'}\n")
    listed = {skill["name"]: skill for skill in json.loads(skills_command("list", "--json")[1])}
    assert set(listed["quokka-ratio"]) >= {"name", "description", "stage", "executable", "sources"}
    assert "def build(ctx" in skills_command("show", "quokka-ratio")[1]
    _, found, notice = skills_command("search", "a", "quokka", "--json")
    assert json.loads(found)[0]["name"] == "quokka-ratio"
    assert "ranked by keywords" in notice
    assert "--replace" in skills_command("add", "quokka-ratio")[2]
    assert skills_command("remove", "quokka-ratio")[0] == 0
    assert not list(home.iterdir())


def test_a_refused_replacement_leaves_the_old_skill(skills_command, home, tmp_path):
    write_skill(home, "mine", "The old one.")
    write_skill(tmp_path, "mine", block=features_block("from prism import solve"))
    status, _, message = skills_command("add", "mine", "--replace")
    assert status == 2 and "mine was not added" in message
    assert [path.name for path in home.iterdir()] == ["mine"]
    assert Library.load().get("mine").description == "The old one."


def test_a_teams_folder_is_used_only_when_named(skills_command, tmp_path):
    write_skill(tmp_path, "house-rule", stage="validation")
    assert skills_command("add", "house-rule", "--skills", "team")[0] == 0
    assert "house-rule" in skills_command("list", "--stage", "validation", "--skills", "team")[1]
    assert "house-rule" not in skills_command("list")[1]


def test_a_malformed_skill_is_reported_and_can_be_removed(skills_command, home):
    write_skill(home, "broken", stage="nowhere")
    status, listed, warning = skills_command("list")
    assert status == 0 and "lightgbm" in listed and "broken" in warning and "'nowhere'" in warning
    status, report, _ = skills_command("check", home)
    assert status == 2 and report.startswith("failed   broken")
    assert skills_command("remove", "broken")[0] == 0


def test_a_skills_text_cannot_drive_the_terminal(skills_command, home):
    write_skill(home, "loud", body="\x1b[2Jgone")
    assert "?[2Jgone" in skills_command("show", "loud")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "lightgmb"], "did you mean lightgbm"),
        (["list", "--stage", "modle"], "the stages are"),
        (["list", "--challenge", "x"], "the challenges are"),
        (["list", "--skills", "absent"], "does not exist"),
        (["search", " "], "some words"),
        (["new", "../out"], "lower-case"),
        (["add", "absent"], "no SKILL.md"),
        (["check", "."], "holds no SKILL.md"),
        (["remove", "lightgbm"], "built in"),
        (["remove", ".."], "no skill named"),
        (["distill", "absent"], "does not exist"),
        (["distill", "."], "no notebook"),
        (["distill", ".", "--medal", "gold"], "Kernels.csv"),
        (["learn", "."], "no run.json"),
    ],
)
def test_bad_input_gets_one_message(skills_command, arguments, message):
    status, _, error = skills_command(*arguments)
    assert status == 2
    assert error.startswith("Error: ") and error.count("\n") == 1 and message in error
