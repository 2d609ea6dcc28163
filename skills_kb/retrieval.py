"""Choose skills for a stage from the profile's challenges, or for a question in words."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from skills_kb.catalogue import Library
from skills_kb.errors import SkillError
from skills_kb.index import Index
from skills_kb.keywords import Keywords
from skills_kb.record import Record
from skills_kb.skill import STAGES, Skill

# About what a skill scores against the wording of its own challenge; this similarity changes no rank.
USUAL_SIMILARITY = 0.4
KEYWORD_WEIGHT = 0.3


@dataclass(frozen=True)
class Situation:
    """What is known of a problem. `challenges` holds severities from 0 to 1, and `queries` their wording.

    `versions` lists the installed distributions; None takes every skill's needs as met.
    """

    task: str
    metric: str = ""
    rows: int = 0
    columns: int = 0
    challenges: Mapping[str, float] = field(default_factory=dict)
    queries: Mapping[str, str] = field(default_factory=dict)
    versions: Mapping[str, str] | None = None

    def fits(self, skill: Skill) -> bool:
        """Whether the skill can run on this task and table, whatever its challenges."""
        return (
            self.task in skill.tasks
            and (not skill.metrics or self.metric in skill.metrics)
            and skill.min_rows <= self.rows <= (skill.max_rows or self.rows)
            and self.columns <= (skill.max_columns or self.columns)
            and (self.versions is None or not skill.unmet(self.versions))
        )

    def calls_for(self, skill: Skill) -> bool:
        found = self.challenges.keys()
        return (not skill.challenges or not found.isdisjoint(skill.challenges)) and (
            not skill.requires or all(tag in found for tag in skill.requires)
        )


class Hit(NamedTuple):
    """`challenge` is the one that retrieved the skill: None for a general skill, and in a search."""

    skill: Skill
    score: float
    challenge: str | None = None


class Ranking(NamedTuple):
    """A stage's hits under these severities: `judged` in the library's order, and `ranked` best first."""

    severities: Mapping[str, float]
    judged: list[Hit]
    ranked: list[Hit]


class Retriever:
    """Returns at once. If `queries` are new to the index, it is built meanwhile in another process.

    Pass every challenge's wording as `queries`, so that later runs find all they need on disk. A cold index
    is waited for until `wait` seconds have passed; after that `notice` says what is ranked by instead.
    """

    def __init__(
        self,
        library: Library,
        queries: Iterable[str] = (),
        *,
        wait: float | None = None,
        record: Record | None = None,
    ) -> None:
        self.library = library
        self.record = Record.load() if record is None else record
        self.notice: str | None = None
        self.index = Index(library)
        self._queries = list(queries.values() if isinstance(queries, Mapping) else queries)
        self._wait = wait
        self._deadline = None if wait is None else time.monotonic() + wait
        self._by_tags = False
        self._stages: dict[str, list[tuple[int, Skill]]] = defaultdict(list)
        self._eligible: dict[tuple[object, ...], list[tuple[int, Skill]]] = {}
        self._ranked: dict[tuple[object, ...], Ranking] = {}
        for position, skill in enumerate(library.skills):
            self._stages[skill.stage].append((position, skill))
        self.index.start(self._queries)

    def __enter__(self) -> Retriever:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.index.close()

    def warm(self, queries: Iterable[str] = ()) -> bool:
        """Build the index now, however long it takes. If that fails, `notice` says why."""
        return self._ready([*self._queries, *queries], None, "challenge tags")

    def _ready(self, queries: Sequence[str], deadline: float | None, instead: str) -> bool:
        if self.index.ready(queries, deadline):
            return True
        cause = self.index.failure or "the skill index is not built yet (`prism skills index` builds it)"
        self.notice = f"Skills are ranked by {instead}, without embeddings: {cause}."
        return False

    def retrieve(
        self, stage: str, situation: Situation, limit: int | None = None, executable: bool | None = None
    ) -> list[Hit]:
        """The stage's eligible skills, best first. A score is about the chance that a trial pays."""
        queries = {tag: situation.queries[tag] for tag in situation.challenges if tag in situation.queries}
        # Having fallen back, stay there: one run's ranking must not depend on when the index lands.
        self._by_tags = self._by_tags or not self._ready(
            [*queries.values()], self._deadline, "challenge tags"
        )
        # A run asks again every round, and between rounds at most a severity changes.
        table = (stage, situation.task, situation.metric, situation.rows, situation.columns)
        installed = None if situation.versions is None else frozenset(situation.versions.items())
        problem = (*table, installed, frozenset(situation.challenges))
        if problem not in self._eligible:
            self._eligible[problem] = [
                (position, skill)
                for position, skill in self._stages[known_stage(stage)]
                if situation.calls_for(skill) and situation.fits(skill)
            ]
        key = (problem, self._by_tags, *queries.items())
        eligible, last = self._eligible[problem], self._ranked.get(key)
        if last is None or last.severities != situation.challenges:
            similar = {
                tag: self.index.saved(text) or () for tag, text in queries.items() if not self._by_tags
            }
            if last is None:
                judged = [self._judge(skill, at, situation, similar) for at, skill in eligible]
            else:
                changed = {tag for tag, was in last.severities.items() if situation.challenges[tag] != was}
                judged = [
                    hit
                    if changed.isdisjoint(skill.challenges or skill.requires)
                    else self._judge(skill, at, situation, similar)
                    for (at, skill), hit in zip(eligible, last.judged, strict=True)
                ]
            ranked = sorted(judged, key=attrgetter("score"), reverse=True)
            last = self._ranked[key] = Ranking(dict(situation.challenges), judged, ranked)
        hits = last.ranked
        return (hits if executable is None else [h for h in hits if h.skill.executable == executable])[:limit]

    def _judge(
        self, skill: Skill, position: int, situation: Situation, similar: Mapping[str, Sequence[float]]
    ) -> Hit:
        """The chance of paying, moved by up to a fifth each for severity and for similarity."""
        tags = [tag for tag in skill.challenges or skill.requires if tag in situation.challenges]
        if not tags:
            closest = max([values[position] for values in similar.values()] + [USUAL_SIMILARITY])
            return Hit(skill, self.record.chance(skill, situation.task) * affinity(closest))
        best, score = None, -1.0
        for tag in tags:
            chance = self.record.chance(skill, tag) * (0.8 + 0.4 * min(situation.challenges[tag], 1))
            chance *= affinity(similar[tag][position]) if tag in similar else 1
            if chance > score:
                best, score = tag, chance
        return Hit(skill, score, best)

    @cached_property
    def keywords(self) -> Keywords:
        return Keywords(self.library.skills, self.index.scores / "keywords")

    def keyword_scores(self, text: str) -> list[float]:
        """What a search adds to each skill's similarity."""
        scores = self.keywords.scores(text)
        top = max(scores, default=0) or 1
        return [KEYWORD_WEIGHT * score / top for score in scores]

    def search(self, text: str, stage: str | None = None, limit: int | None = 5) -> list[Hit]:
        """Skills for a problem described in words, best first, by meaning and by keywords."""
        text = " ".join(text.split())
        if not text:
            raise SkillError("give some words to search for")
        stages = [known_stage(stage)] if stage else STAGES
        deadline = None if self._wait is None else time.monotonic() + self._wait
        self.index.start([text, *self._queries])
        scores = self.keyword_scores(text)
        if self._ready([text], deadline, "keywords"):
            scores = [sum(pair) for pair in zip(scores, self.index.saved(text) or (), strict=True)]
        hits = [Hit(skill, score) for skill, score in zip(self.library.skills, scores, strict=True)]
        hits = [hit for hit in hits if hit.score > 0 and hit.skill.stage in stages]
        return sorted(hits, key=lambda hit: -hit.score)[:limit]


def affinity(similarity: float) -> float:
    shift = (similarity - USUAL_SIMILARITY) / 2
    return 0.8 if shift < -0.2 else 1.2 if shift > 0.2 else 1 + shift


def known_stage(stage: str) -> str:
    if stage not in STAGES:
        raise SkillError(f"there is no stage {stage!r}; the stages are {', '.join(STAGES)}")
    return stage
