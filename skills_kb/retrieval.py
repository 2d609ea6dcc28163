"""Choose skills for a stage from the profile's challenges, or for a question in words."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from skills_kb.catalogue import Library
from skills_kb.errors import SkillError
from skills_kb.index import Index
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


class Retriever:
    """Ranks a library's skills. If `queries` are new to the index, another process builds it meanwhile.

    Pass every challenge's wording by its tag as `queries`, so that later runs find all they need on disk.
    Wordings without tags serve too, but Chroma then filters by stage alone. A cold index is waited for until
    `wait` seconds have passed; after that `notice` says what is ranked by instead.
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
        self.index = Index(library, queries if isinstance(queries, Mapping) else {})
        self._queries = list(queries.values() if isinstance(queries, Mapping) else queries)
        self._wait = wait
        self._deadline = None if wait is None else time.monotonic() + wait
        self._by_tags = False
        self._stages = {stage: [s for s in library.skills if s.stage == stage] for stage in STAGES}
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
        nearest = {tag: self.index.saved(text) or {} for tag, text in queries.items() if not self._by_tags}
        hits = [
            self._judge(skill, situation, nearest)
            for skill in self._stages[known_stage(stage)]
            if executable in (None, skill.executable) and situation.calls_for(skill) and situation.fits(skill)
        ]
        return sorted(hits, key=lambda hit: -hit.score)[:limit]

    def _judge(self, skill: Skill, situation: Situation, nearest: Mapping[str, Mapping[str, float]]) -> Hit:
        """The chance of paying, moved by up to a fifth each for severity and for similarity.

        A skill that is not among the nearest has the least affinity. A general skill claims no challenge, so
        it can only gain from being near to one.
        """
        tags = [tag for tag in skill.challenges or skill.requires if tag in situation.challenges]
        if not tags:
            closest = max([found.get(skill.name, 0) for found in nearest.values()] + [USUAL_SIMILARITY])
            return Hit(skill, self.record.chance(skill, situation.task) * affinity(closest))
        best, score = None, -1.0
        for tag in tags:
            chance = self.record.chance(skill, tag) * (0.8 + 0.4 * min(situation.challenges[tag], 1))
            chance *= affinity(nearest[tag].get(skill.name, 0)) if tag in nearest else 1
            if chance > score:
                best, score = tag, chance
        return Hit(skill, score, best)

    def search(self, text: str, stage: str | None = None, limit: int | None = 5) -> list[Hit]:
        """Skills for a problem described in words, best first, by meaning and by keywords."""
        from skills_kb.keywords import keyword_scores  # Runs seldom search, and need not import SQLite.

        text = " ".join(text.split())
        if not text:
            raise SkillError("give some words to search for")
        stages = [known_stage(stage)] if stage else STAGES
        deadline = None if self._wait is None else time.monotonic() + self._wait
        self.index.start([text, *self._queries])
        words = keyword_scores(self.library.skills, text, self.index.answers / "keywords.sqlite3")
        weight = KEYWORD_WEIGHT / (max(words.values(), default=0) or 1)
        near = (self.index.saved(text) or {}) if self._ready([text], deadline, "keywords") else {}
        hits = [Hit(s, near.get(s.name, 0) + weight * words.get(s.name, 0)) for s in self.library.skills]
        hits = [hit for hit in hits if hit.score > 0 and hit.skill.stage in stages]
        return sorted(hits, key=lambda hit: -hit.score)[:limit]


def affinity(similarity: float) -> float:
    shift = (similarity - USUAL_SIMILARITY) / 2
    return 0.8 if shift < -0.2 else 1.2 if shift > 0.2 else 1 + shift


def known_stage(stage: str) -> str:
    if stage not in STAGES:
        raise SkillError(f"there is no stage {stage!r}; the stages are {', '.join(STAGES)}")
    return stage
