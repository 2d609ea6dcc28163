"""Choose skills for a stage from the profile's challenges, or for a question in words."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from skills_kb.catalogue import Library
from skills_kb.errors import SkillError
from skills_kb.index import Index, cases_among, skill_of
from skills_kb.keywords import Keywords
from skills_kb.precedents import Precedent, like_columns
from skills_kb.record import GENERAL, Record, sized
from skills_kb.skill import STAGES, Skill

# About what a skill scores against the wording of its own challenge; this similarity changes no rank.
USUAL_SIMILARITY = 0.4
KEYWORD_WEIGHT = 0.15
# A case that is less similar than this to a query has nothing to do with it.
UNRELATED = 0.2
# Cases raise a skill's chance by up to this share, and by half of it at this much support.
CASE_WEIGHT = 0.2
HALF_SUPPORT = 0.5


@dataclass(frozen=True)
class Situation:
    """What is known of a problem. `challenges` holds severities from 0 to 1, and `queries` their wording.

    `versions` lists the installed distributions; None takes every skill's needs as met. `words` are
    queries in the table's and the user's own words, and `names` the table's columns.
    """

    task: str
    metric: str = ""
    rows: int = 0
    columns: int = 0
    challenges: Mapping[str, float] = field(default_factory=dict)
    queries: Mapping[str, str] = field(default_factory=dict)
    versions: Mapping[str, str] | None = None
    words: Sequence[str] = ()
    names: Sequence[str] = ()

    def fits(self, skill: Skill) -> bool:
        """Whether the skill can run on this task and table, whatever its challenges."""
        return (
            self.task in skill.tasks
            and (not skill.metrics or self.metric in skill.metrics)
            and skill.min_rows <= self.rows <= (skill.max_rows or self.rows)
            and self.columns <= (skill.max_columns or self.columns)
            and (self.versions is None or not skill.unmet(self.versions))
        )

    def key(self, tag: str) -> str:
        """Where a record keeps what happened in situations like this. A forecast's rows say little of it."""
        return tag if self.task == "forecasting" else sized(tag, self.rows)

    def calls_for(self, skill: Skill) -> bool:
        found = self.challenges.keys() | {GENERAL}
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
        self.case_weight = CASE_WEIGHT
        self._cases: dict[tuple[str, ...], dict[str, dict[int, float]]] = {}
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
        cases, hits = self._near_cases(situation), []
        for skill in self._stages[known_stage(stage)]:
            if (
                executable in (None, skill.executable)
                and situation.calls_for(skill)
                and situation.fits(skill)
            ):
                hit = self._judge(skill, situation, nearest)
                support = sum(similarity - UNRELATED for similarity in cases.get(skill.name, {}).values())
                raised = 1 + self.case_weight * support / (support + HALF_SUPPORT)
                hits.append(hit._replace(score=hit.score * raised))
        return sorted(hits, key=lambda hit: -hit.score)[:limit]

    def consult(self, situation: Situation, wait: bool = True) -> bool:
        """Ask for the cases nearest to the situation's own `words`. Rankings use them once they are there."""
        return self.index.ready(situation.words, self._deadline if wait else 0.0)

    def _near_cases(self, situation: Situation) -> dict[str, dict[int, float]]:
        """By skill and number, the task's cases among Chroma's answers, each with its best similarity."""
        tagged = [text for tag, text in situation.queries.items() if tag in situation.challenges]
        answers = {text: self.index.saved(text) for text in (*tagged, *situation.words) if not self._by_tags}
        key = (situation.task, *filter(answers.get, answers))
        if key not in self._cases:
            found: dict[str, dict[int, float]] = defaultdict(dict)
            for answer in filter(None, answers.values()):
                for skill, number, task, similarity in cases_among(answer):
                    if task == situation.task and similarity > found[skill].get(number, UNRELATED):
                        found[skill][number] = similarity
            self._cases[key] = found
        return self._cases[key]

    def precedents(self, skill: Skill, situation: Situation) -> list[Precedent]:
        """Those of the skill's cases that are near to the situation, the nearest first."""
        near = self._near_cases(situation).get(skill.name, {})
        cases = [(self.library.cases(skill.name)[number], near[number]) for number in sorted(near)]
        found = [Precedent(*one, like_columns(one[0], situation.names)) for one in cases]
        return sorted(found, key=lambda precedent: -precedent.similarity)

    def _judge(self, skill: Skill, situation: Situation, nearest: Mapping[str, Mapping[str, float]]) -> Hit:
        """The chance of paying, moved by up to a fifth each for severity and for similarity.

        A skill that is not among the nearest has the least affinity. A general skill claims no challenge, so
        it can only gain from being near to one.
        """
        tags = [tag for tag in skill.challenges or skill.requires if tag in situation.challenges]
        if not tags:
            closest = max([found.get(skill.name, 0) for found in nearest.values()] + [USUAL_SIMILARITY])
            return Hit(skill, self.record.chance(skill, situation.key(situation.task)) * affinity(closest))
        best, score = None, -1.0
        for tag in tags:
            chance = self.record.chance(skill, situation.key(tag))
            chance *= 0.8 + 0.4 * min(situation.challenges[tag], 1)
            chance *= affinity(nearest[tag].get(skill.name, 0)) if tag in nearest else 1
            if chance > score:
                best, score = tag, chance
        return Hit(skill, score, best)

    @property
    def keywords(self) -> Keywords:
        return Keywords(self.library.skills, self.index.answers / "keywords.sqlite3")

    def keyword_scores(self, text: str) -> list[float]:
        """What a search adds to each skill's similarity."""
        scores = self.keywords.scores(text)
        top = max(scores, default=0) or 1
        return [KEYWORD_WEIGHT * score / top for score in scores]

    def similarities(self, text: str) -> dict[str, float]:
        """Half is a skill's own similarity, and half the best among it, its symptoms and its cases."""
        near, best = self.index.saved(text) or {}, defaultdict[str, float](float)
        for name, similarity in near.items():
            best[skill_of(name)] = max(best[skill_of(name)], similarity)
        return {name: (near.get(name, 0) + similarity) / 2 for name, similarity in best.items()}

    def search(self, text: str, stage: str | None = None, limit: int | None = 5) -> list[Hit]:
        """Skills for a problem described in words, best first, by meaning and by keywords."""
        text = " ".join(text.split())
        if not text:
            raise SkillError("give some words to search for")
        stages = [known_stage(stage)] if stage else STAGES
        deadline = None if self._wait is None else time.monotonic() + self._wait
        self.index.start([text, *self._queries])
        near = self.similarities(text) if self._ready([text], deadline, "keywords") else {}
        scores = zip(self.library.skills, self.keyword_scores(text), strict=True)
        hits = [Hit(skill, near.get(skill.name, 0) + words) for skill, words in scores]
        hits = [hit for hit in hits if hit.score > 0 and hit.skill.stage in stages]
        return sorted(hits, key=lambda hit: -hit.score)[:limit]


def affinity(similarity: float) -> float:
    shift = (similarity - USUAL_SIMILARITY) / 2
    return 0.8 if shift < -0.2 else 1.2 if shift > 0.2 else 1 + shift


def known_stage(stage: str) -> str:
    if stage not in STAGES:
        raise SkillError(f"there is no stage {stage!r}; the stages are {', '.join(STAGES)}")
    return stage
