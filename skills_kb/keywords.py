"""BM25 over skills' words: half of free-text search, and all of it without an embedder."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from skills_kb.skill import Skill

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


class Keywords:
    def __init__(self, skills: Sequence[Skill]) -> None:
        self.size = len(skills)
        self.postings: dict[str, list[tuple[int, float]]] = defaultdict(list)
        documents = [
            terms(" ".join([skill.name, skill.description, *skill.challenges])) * 2
            + terms(skill.body.partition("## Pitfalls")[0].partition("## Sources")[0])
            for skill in skills
        ]
        usual = sum(map(len, documents)) / max(self.size, 1) or 1
        for position, words in enumerate(documents):
            damping = 1.2 * (0.25 + 0.75 * len(words) / usual)
            for term, count in Counter(words).items():
                self.postings[term].append((position, 2.2 * count / (count + damping)))

    def scores(self, text: str) -> list[float]:
        scores = [0.0] * self.size
        for term in dict.fromkeys(terms(text)):
            found = self.postings.get(term, [])
            rarity = math.log(1 + (self.size - len(found) + 0.5) / (len(found) + 0.5))
            for position, weight in found:
                scores[position] += rarity * weight
        return scores
