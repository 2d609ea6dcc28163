"""A user's skills, records and settings from an earlier release are still used."""

import json
from pathlib import Path

import pytest

import prism
from skills_kb import Library, Record
from tests.promises.history import since


def test_the_skills_pass_the_check(home, shell):
    lines = shell("prism skills check home/skills").out.splitlines()
    assert sorted(line.split()[:2] for line in lines) == [["passed", name] for name in home["skills"]]


def test_the_skills_are_listed_and_the_distillers_evidence_is_shown(home, shell):
    listed = json.loads(shell("prism skills list --json").out)
    assert sorted(skill["name"] for skill in listed if not skill["builtin"]) == home["skills"]
    assert "OwnLogarithm" in shell("prism skills show log-target").out
    assert "solution.py" in shell("prism skills show lightgbm").out


@since("v2")
def test_a_skills_cases_are_shown(home, shell):
    assert home["case"] in shell("prism skills show my-product").out


@pytest.fixture
def favouring(home):
    """A record of format 1 in which only the user's skills ever paid, so that any search tries them soon."""
    skills = {}
    for skill in Library.load().skills:
        wins = 0 if skill.builtin else 1000
        tally = {"runs": 1000, "wins": wins, "gain": wins / 10, "cost": 1000 - wins}
        skills[skill.name] = dict.fromkeys([*skill.tasks, *skill.challenges], tally)
    Path("favouring.json").write_text(json.dumps({"format": 1, "skills": skills}))
    return "favouring.json"


def scored_source(result):
    blocks, trials = result.record["blocks"], result.record["trials"]
    tried = [key for trial in trials if not trial["error"] for key in trial["blocks"]]
    return "\n".join(blocks[key]["source"] for key in tried)


def test_a_run_follows_the_settings_and_tries_the_skills_in_place_of_built_in_ones(favouring):
    result = prism.solve(
        "data/houses.csv", "price", id="id", drop=["sold", "listed"], trials=7, record=favouring
    )
    assert result.record["settings"]["seed"] == 3
    assert "class Product" in scored_source(result)
    assert "class OwnLogarithm" in scored_source(result)
    assert "class LogTarget" not in scored_source(result)


def test_a_forecast_tries_the_forecaster_of_one_series(favouring):
    series = {"time": "day", "entity": "shop", "horizon": 7}
    result = prism.solve("data/sales.csv", "units", **series, trials=3, record=favouring)
    assert "class LastWeek" in scored_source(result)


def counts(file):
    tallies = Record.load(file).tallies
    return {name: {tag: (t.runs, t.wins) for tag, t in found.items()} for name, found in tallies.items()}


def test_a_record_opens_whole(stored):
    saved = json.loads(Path("record.json").read_text(encoding="utf-8"))["skills"]
    tallies = Record.load("record.json").tallies
    for name, challenges in saved.items():
        for challenge, sums in challenges.items():
            assert {key: getattr(tallies[name][challenge], key) for key in sums} == pytest.approx(sums)
    assert tallies.keys() == saved.keys() != set()


def test_a_record_moves_the_ranking_as_it_did(home):
    record, skill = Record.load("record.json"), Library.load().get("my-product")
    moves = set()
    for name, challenges in counts("record.json").items():
        namesake = skill._replace(name=name, priority=0.5)
        for challenge, (runs, wins) in challenges.items():
            if wins in (0, runs):
                moves.add(
                    (wins > 0, record.chance(namesake, challenge) > Record().chance(namesake, challenge))
                )
    assert moves == {(True, True), (False, False)}


def test_the_runs_teach_what_they_taught_and_only_once(home, shell):
    shell("prism skills learn finished --out again.json")
    assert counts("again.json") == counts("record.json")
    shell("prism skills learn finished")
    assert counts("home/record.json") == counts("record.json")
