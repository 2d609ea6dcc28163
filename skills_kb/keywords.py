"""BM25 over skills' words: half of free-text search, and all of it without an embedder."""

from __future__ import annotations

import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from skills_kb.skill import Skill
from skills_kb.storage import Memo

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a about an and any are as at be been but by can do does for from get has have how i if in into is "
        "it its just like me my of on or our should so some than that the their them then there these they "
        "this to us was way we what when where which while will with would you your",
    )
)
SUFFIX = re.compile(r"(?<=\w{3})(ations?|ness|ing|ie[sd]|e[sd]|ly|(?<!s)s|e|y)$")


def terms(text: str) -> list[str]:
    return [SUFFIX.sub("", word) for word in re.findall(r"[^\W_]+", text.lower()) if word not in STOP_WORDS]


def postings(skills: Sequence[Skill]) -> dict[str, tuple[bytes, bytes]]:
    """For each term, the positions of the skills that have it and its weight in each, packed."""
    documents = [
        terms(" ".join([skill.name, skill.description, skill.symptoms, *skill.challenges])) * 2
        + terms(skill.body.partition("## Pitfalls")[0].partition("## Sources")[0])
        for skill in skills
    ]
    usual = sum(map(len, documents)) / max(len(skills), 1) or 1
    found: dict[str, tuple[array[int], array[float]]] = defaultdict(lambda: (array("I"), array("f")))
    for position, words in enumerate(documents):
        damping = 1.2 * (0.25 + 0.75 * len(words) / usual)
        for term, count in Counter(words).items():
            found[term][0].append(position)
            found[term][1].append(2.2 * count / (count + damping))
    return {term: (positions.tobytes(), weights.tobytes()) for term, (positions, weights) in found.items()}


class Keywords:
    """`cache` is a file that belongs to exactly these skills."""

    def __init__(self, skills: Sequence[Skill], cache: Path | None = None) -> None:
        self.size = len(skills)
        memo = Memo(cache, "keywords") if cache else None
        self.postings: dict[str, tuple[bytes, bytes]] = (memo.load() if memo else None) or {}
        if not self.postings:
            self.postings = postings(skills)
            if memo:
                memo.save(self.postings)

    def scores(self, text: str) -> list[float]:
        scores = [0.0] * self.size
        for term in dict.fromkeys(terms(text)):
            packed = self.postings.get(term, (b"", b""))
            positions, weights = array("I", packed[0]), array("f", packed[1])
            rarity = math.log(1 + (self.size - len(positions) + 0.5) / (len(positions) + 0.5))
            for position, weight in zip(positions, weights, strict=True):
                scores[position] += rarity * weight
        return scores
