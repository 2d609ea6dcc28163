"""What the built-in library holds: its sources, and what it covers."""

import ast
import csv
import re
from collections import Counter
from itertools import combinations

import pytest

from profilers.vocabulary import CHALLENGES
from skills_kb import Library
from skills_kb.skill import TASKS

LIBRARY = Library.load()
SKILLS = [skill for skill in LIBRARY.skills if skill.builtin]
SOURCES = [source for skill in SKILLS for source in skill.sources if "table" not in source]

OF_CLASSES = {"class-imbalance", "rare-classes", "many-classes", "ordered-classes"}
OF_NUMBERS = {"skewed-target", "target-outliers", "zero-inflated", "discrete-target", "bounded-target"}
OF_SERIES = {
    *("trend", "seasonality", "random-walk", "level-shift", "intermittent", "time-gaps", "many-series"),
    *("short-series", "long-horizon", "known-future", "event-table"),
}
OF_RELATED = {"child-rows", "timed-events", "child-categories", "child-text"}
# Listed by exclusion, so that a new challenge needs a skill for every task until it is placed here.
NEVER_FOUND = {
    "classification": OF_NUMBERS | OF_SERIES,
    "regression": OF_CLASSES | OF_SERIES,
    "forecasting": OF_CLASSES | OF_RELATED | {"many-amounts"},
}


def test_every_folder_loads():
    assert [str(fault) for fault in LIBRARY.faults] == []
    folders = {path.parent.name for path in SKILLS[0].folder.parent.glob("*/SKILL.md")}
    assert {skill.name for skill in SKILLS} == folders


def test_sources_are_complete_or_said_to_be_absent():
    for skill in SKILLS:
        text = skill.section("Sources")
        assert bool(skill.sources) != text.startswith("No source"), skill.name
        assert len(skill.sources) == len(re.findall(r"^- ", text, re.MULTILINE)), skill.name
        for win in (source for source in skill.sources if "table" in source):
            assert win.keys() == {"file", "at", "table"} and re.fullmatch("[0-9a-f]{16}", win["table"]), win
    for source in SOURCES:
        assert source.keys() >= {"competition", "place", "medal", "url", "file"}, source
        assert re.fullmatch(r"https://github\.com/[\w.-]+/[\w.-]+", source["url"]), source


def test_citations_agree_with_the_list_of_solutions(shared):
    with (shared / "reference" / "medal-sources.csv").open(encoding="utf-8") as file:
        listed = {f"https://github.com/{row['repo']}": row for row in csv.DictReader(file)}
    for source in SOURCES:
        if source["medal"] == "competition" and source["url"] in listed:
            row = listed[source["url"]]
            places, _, other_track = row["place"].partition(" (also ")
            if source["competition"] == row["competition"]:
                assert source["place"] in places.split(","), source
            else:
                assert other_track.startswith(source["competition"].rpartition("-")[2]), source


def test_every_skill_explains_itself_and_says_who_wrote_it():
    for skill in SKILLS:
        assert skill.origin == "model-distilled", skill.name
        for heading in ("When it helps", "Why", "Pitfalls"):
            assert len(skill.section(heading).split()) >= 5, (skill.name, heading)


def lines_of(code):
    """A block's lines without comments, numbers and strings, which are all that other parameters change."""
    plain = re.sub(r"'[^'\n]*'|\b\d[\d._e]*|\b(True|False|None)\b", "0", ast.unparse(ast.parse(code)))
    return {line.strip() for line in plain.splitlines()} - {""}


def test_no_skill_is_another_with_other_parameters():
    assert max(Counter(skill.description for skill in SKILLS).values()) == 1
    lines = {skill.name: lines_of(skill.code) for skill in SKILLS if skill.executable}
    shared = {(a, b): len(lines[a] & lines[b]) / len(lines[a] | lines[b]) for a, b in combinations(lines, 2)}
    assert {pair: share for pair, share in shared.items() if share > 0.85} == {}


def test_no_block_keeps_its_own_copy_of_a_function():
    copies = Counter(
        (node.name, ast.dump(node))
        for path in SKILLS[0].folder.parent.glob("**/*.py")
        if path.name != "example.py"
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.FunctionDef) and node.name != "build"
    )
    assert [name for (name, _), count in copies.items() if count > 1] == []


@pytest.mark.parametrize("task", TASKS)
def test_every_challenge_has_a_skill(task):
    skills = [skill for skill in SKILLS if task in skill.tasks]
    answered = {tag for skill in skills for tag in skill.challenges}
    assert CHALLENGES.keys() - NEVER_FOUND[task] - answered == set()
