import shutil
import sys

import numpy as np
import pandas as pd
import pytest

from profilers import profile
from profilers.vocabulary import CHALLENGES
from skills_kb import Library, Record, Retriever, Situation, index
from skills_kb.cases import Case, write_cases
from skills_kb.keywords import Keywords
from skills_kb.skill import BLOCK_STAGES
from tests.kb.parts import names, write_skill

RNG = np.random.default_rng(0)
X = RNG.normal(size=1500)
PLAIN = {"x": X, "y": X + RNG.normal(size=1500)}
TABLES = {
    "log-target": PLAIN | {"y": np.exp(PLAIN["y"])},
    "class-prior-exponent": PLAIN | {"y": np.where(PLAIN["y"] > 2, "fraud", "fine")},
    "target-encoding": PLAIN | {"shop": RNG.choice([f"s{n}" for n in range(200)], 1500)},
    "date-parts": PLAIN | {"day": pd.Timestamp("2024") + pd.to_timedelta(RNG.integers(700, size=1500), "D")},
}


def retrieved(retriever, table):
    found = profile(pd.DataFrame(table), "y")
    severities = {challenge.tag: challenge.severity for challenge in found.challenges}
    target = found.targets[0]
    situation = Situation(target.task, target.metric, found.rows, len(table) - 1, severities, CHALLENGES)
    return {hit.skill.name for stage in BLOCK_STAGES for hit in retriever.retrieve(stage, situation, 8)}


def assert_each_table_gets_its_own_skill(retriever):
    assert not retrieved(retriever, PLAIN) & set(TABLES)
    for skill, table in TABLES.items():
        assert retrieved(retriever, table) & set(TABLES) == {skill}


def test_one_symptom_or_case_is_enough_to_find_a_skill(home):
    """No query shares a word with its skill. Recall is left to the benchmark, which no test may shape."""
    write_skill(home, "one", symptoms="bread will not rise | the car is noisy | physicians disagree")
    source = {"file": "a"}
    case = Case("two", "features", "regression", "Ocean levels at a harbour.", "Added tides.", source)
    write_cases(write_skill(home, "two", symptoms="ink is smudged") / "cases.jsonl", [case])
    with Retriever(Library.load(builtin=False)) as retriever:
        assert retriever.warm(["doctors argue", "sea water near ports"]), retriever.notice
        assert names(retriever.search("doctors argue"))[0] == "one"
        assert names(retriever.search("sea water near ports"))[0] == "two"


@pytest.mark.parametrize("text", ['"', "the", "NOT a OR (b*", "name: x"])
def test_no_text_is_taken_for_the_keyword_index_syntax(text):
    assert all(score > 0 for score in Keywords(Library.load().skills[:20]).matches(text).values())


def test_keywords_match_by_stem_and_survive_a_damaged_cache(home, tmp_path):
    write_skill(home, "one", "Encodes the categories.")
    write_skill(home, "two", "Rounds numbers.")
    skills, cache = Library.load(builtin=False).skills, tmp_path / "words"
    cache.write_bytes(b"not a database" * 100)
    assert list(Keywords(skills, cache).matches("encoding a category")) == ["one"]
    assert list(Keywords([], cache).matches("rounding")) == ["two"]


def test_similarity_orders_skills_and_the_filters_choose_whom_they_compete_with(home, monkeypatch):
    """Only two skills are nearest. Those that Chroma must filter out are the nearest of all."""
    monkeypatch.setattr(index, "NEAREST", 2)
    words = {"dates": "The table has calendar dates, with weekdays and months."}
    same = {"challenges": "dates", "tasks": "regression"}
    write_skill(home, "a-far", "Bake sourdough bread in a hot oven.", **same)
    write_skill(home, "b-nearer", "Count the hours that a clock shows.", **same)
    write_skill(home, "c-nearest", "Take the weekday and the month from a date.", **same)
    others = {"stage": "clean"}, {"tasks": "classification"}, {"challenges": "groups"}
    for number, other in enumerate(others * 2):
        write_skill(home, f"other-{number}", words["dates"], **same | other)
    situation = Situation("regression", challenges={"dates": 0.5}, queries=words)
    with Retriever(Library.load(builtin=False), words, record=Record()) as retriever:
        hits = retriever.retrieve("features", situation)
    assert names(hits) == ["c-nearest", "b-nearer", "a-far"], retriever.notice
    assert hits[1].score > hits[2].score == pytest.approx(0.8 * hits[2].skill.priority)
    assert not {"a-far", "other-2", "other-5"} & retriever.index.saved(words["dates"]).keys()
    for answer in retriever.index.answers.iterdir():
        answer.write_text('{"damaged')
    with Retriever(retriever.library, words, record=Record()) as again:
        assert again.retrieve("features", situation) == hits
    shutil.rmtree(home / "c-nearest")
    with Retriever(Library.load(builtin=False), words, record=Record()) as fewer:
        assert fewer.warm() and fewer.index.embedded == 0
        assert "a-far" in fewer.index.saved(words["dates"])


def test_different_profiles_retrieve_different_skills():
    with Retriever(Library.load(), CHALLENGES, record=Record()) as retriever:
        assert_each_table_gets_its_own_skill(retriever)
    assert retriever.notice is None


def test_arithmetic_suits_any_table_and_leads_among_many_amounts():
    def ranking(challenges):
        situation = Situation("classification", "roc_auc", 6000, 60, challenges, CHALLENGES)
        return names(retriever.retrieve("features", situation, executable=True))

    with Retriever(Library.load(), CHALLENGES) as retriever:
        plain, amounts = (ranking(found).index("pairwise-arithmetic") for found in ({}, {"many-amounts": 1}))
    assert amounts < min(plain, 3)


def test_the_built_in_library_needs_no_indexer_even_at_first(tmp_path, monkeypatch):
    monkeypatch.setenv("PRISM_CACHE", str(tmp_path))
    monkeypatch.setattr(sys, "executable", "no indexer can be started")
    with Retriever(Library.load(), CHALLENGES, record=Record()) as retriever:
        assert retriever.warm(), "the skills have changed: run `python -m prism.cli.ship`"


def test_without_an_embedder_it_says_so_and_ranks_by_tags(home, tmp_path, monkeypatch):
    write_skill(home, "mine", stage="validation")
    monkeypatch.setenv("PRISM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:9")
    with Retriever(Library.load(), CHALLENGES, record=Record()) as retriever:
        assert_each_table_gets_its_own_skill(retriever)
        assert "challenge tags" in retriever.notice and "could not be downloaded" in retriever.notice
        assert "target-encoding" in names(retriever.search("out of fold target encoding"))


def test_a_cold_index_is_not_waited_for_past_the_limit(home, tmp_path, monkeypatch):
    write_skill(home, "mine", stage="validation")
    monkeypatch.setenv("PRISM_CACHE", str(tmp_path))
    with Retriever(Library.load(), CHALLENGES, wait=0, record=Record()) as retriever:
        assert "log-target" in retrieved(retriever, TABLES["log-target"])
    assert "not built yet" in retriever.notice


@pytest.mark.parametrize(
    ("metadata", "fits"),
    [
        ({}, True),
        ({"challenges": "groups dates"}, True),
        ({"challenges": "groups"}, False),
        ({"challenges": "groups general"}, True),
        ({"requires": "groups dates"}, False),
        ({"tasks": "classification"}, False),
        ({"metrics": "mae"}, False),
        ({"min_rows": "101"}, False),
        ({"max_rows": "99"}, False),
        ({"max_columns": "4"}, False),
        ({"needs": "LightGBM>=4"}, True),
        ({"needs": "lightgbm>=5"}, False),
        ({"needs": "xgboost"}, False),
        ({"stage": "clean"}, False),
    ],
)
def test_metadata_decides_what_is_eligible(home, metadata, fits):
    write_skill(home, "mine", **metadata)
    situation = Situation("regression", "r2", 100, 5, {"dates": 1}, versions={"lightgbm": "4.7"})
    assert bool(Retriever(Library.load(builtin=False)).retrieve("features", situation)) == fits


def test_the_graver_challenge_comes_first(home):
    for tag in ("dates", "groups"):
        write_skill(home, f"for-{tag}", challenges=tag)
    retriever = Retriever(Library.load(builtin=False))
    for grave, mild in (("dates", "groups"), ("groups", "dates")):
        hits = retriever.retrieve("features", Situation("regression", challenges={grave: 0.9, mild: 0.2}))
        assert [hit.challenge for hit in hits] == [grave, mild]
