from statistics import fmean

import numpy as np
import pandas as pd
import pytest

from benchmarks.retrieval import recalls
from profilers import profile
from profilers.vocabulary import CHALLENGES
from skills_kb import Library, Record, Retriever, Situation
from skills_kb.reranking import SHORTLIST, Reranker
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


def test_search_keeps_its_recall_and_beats_each_half():
    reranked = []
    for (name, methods), least in zip(recalls(every=20).items(), (0.82, 0.72), strict=True):
        reranked += methods.pop("search").values()
        recall = {method: fmean(found.values()) for method, found in methods.items()}
        assert len(methods["unreranked"]) >= 60
        assert recall["unreranked"] >= max(least, *recall.values()), name
    assert fmean(reranked) >= 0.7


def test_search_is_reranked_within_a_stage_or_says_why_not(monkeypatch):
    question = "one of my classes has only three examples"
    with Retriever(Library.load()) as retriever:
        hits = Reranker(retriever).search(question, limit=None)
        plain = retriever.search(question, limit=None)
        assert retriever.notice is None
        assert names(hits) != names(plain) and names(hits[SHORTLIST:]) == names(plain[SHORTLIST:])
        rows = Reranker(retriever).search(question, "rows", 3)
        assert names(rows) == names([hit for hit in hits if hit.skill.stage == "rows"][:3])
        monkeypatch.setenv("PRISM_RERANKER", "nobody/absent")
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        assert Reranker(retriever).search(question) == plain[:5]
        assert "not reranked" in retriever.notice


def test_a_changed_severity_ranks_as_a_fresh_retriever_would():
    library, rng = Library.load(), np.random.default_rng(0)
    found = dict.fromkeys(CHALLENGES, 0.5)
    situation = Situation("regression", "r2", 2000, 20, found, CHALLENGES)
    with Retriever(library, CHALLENGES.values(), record=Record()) as retriever:
        for tag in rng.choice(list(found), 20):
            found[tag] = rng.random()
            with Retriever(library, record=Record()) as fresh:
                assert retriever.retrieve("features", situation) == fresh.retrieve("features", situation)


def test_different_profiles_retrieve_different_skills():
    with Retriever(Library.load(), CHALLENGES.values(), record=Record()) as retriever:
        assert_each_table_gets_its_own_skill(retriever)
    assert retriever.notice is None


def test_without_an_embedder_it_says_so_and_ranks_by_tags(tmp_path, monkeypatch):
    monkeypatch.setenv("PRISM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:9")
    with Retriever(Library.load(), CHALLENGES.values(), record=Record()) as retriever:
        assert_each_table_gets_its_own_skill(retriever)
        assert "challenge tags" in retriever.notice and "could not be downloaded" in retriever.notice
        assert "target-encoding" in names(retriever.search("out of fold target encoding"))


def test_a_cold_index_is_not_waited_for_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("PRISM_CACHE", str(tmp_path))
    with Retriever(Library.load(), CHALLENGES.values(), wait=0, record=Record()) as retriever:
        assert "log-target" in retrieved(retriever, TABLES["log-target"])
    assert "not built yet" in retriever.notice


@pytest.mark.parametrize(
    ("metadata", "fits"),
    [
        ({}, True),
        ({"challenges": "groups dates"}, True),
        ({"challenges": "groups"}, False),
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
