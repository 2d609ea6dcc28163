"""`prism skills search`: a cross-encoder reads the question beside each good match, and reorders them.

Runs do without it, so they need no second model.
"""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable
from pathlib import Path

from skills_kb.retrieval import Hit, Retriever, known_stage
from skills_kb.skill import Skill
from skills_kb.storage import fingerprint

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
FORMAT = "1"
SHORTLIST = 20
# Where it sees no answer, the cross-encoder's logits are nearly equal, and similarity is the better guide.
SIMILARITY_WEIGHT = 4


def summary(skill: Skill) -> str:
    symptoms = ". ".join(symptom.strip() for symptom in skill.symptoms.split("|"))
    return f"{skill.name.replace('-', ' ')}. {skill.description} {symptoms}"


class Reranker:
    """If its model cannot be had, the retriever's order stands and the retriever's `notice` says so."""

    def __init__(self, retriever: Retriever) -> None:
        self.retriever = retriever
        self.model = os.environ.get("PRISM_RERANKER") or RERANKER
        if Path(self.model).is_dir():
            self.model = str(Path(self.model).resolve())

    def _path(self, text: str) -> Path:
        return self.retriever.index.scores / fingerprint("reranked", FORMAT, self.model, text)

    def _saved(self, text: str) -> dict[int, float]:
        """The logit of each shortlisted skill, by its position in the library."""
        try:
            return dict(json.loads(self._path(text).read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def prepare(self, texts: Iterable[str]) -> None:
        """Embed and judge the new questions in one process, since loading torch is most of the cost."""
        retriever = self.retriever
        missing = [text for text in texts if text and not self._saved(text)]
        if not missing or self.model == "none":
            return
        request = {
            "model": self.model,
            "size": SHORTLIST,
            "skills": [summary(skill) for skill in retriever.library.skills],
            "queries": {text: [str(self._path(text)), retriever.keyword_scores(text)] for text in missing},
        }
        retriever.index.rerank(missing, request)
        if not all(map(self._saved, missing)):
            retriever.notice = f"Skills are not reranked: {self.model} could not be downloaded or loaded."

    def search(self, text: str, stage: str | None = None, limit: int | None = 5) -> list[Hit]:
        text, skills = " ".join(text.split()), self.retriever.library.skills
        stage = stage and known_stage(stage)
        self.prepare([text])
        hits = self.retriever.search(text, stage, limit=None)
        similar = self.retriever.index.saved(text)
        if similar:
            judged = {
                skills[position].name: logit + SIMILARITY_WEIGHT * similar[position]
                for position, logit in self._saved(text).items()
            }
            # The shortlist scores between 0 and 1 more than the best of the rest.
            rest = max((hit.score for hit in hits if hit.skill.name not in judged), default=0)
            scores = {name: rest + 1 / (1 + math.exp(-value / 4)) for name, value in judged.items()}
            hits = [Hit(hit.skill, scores.get(hit.skill.name, hit.score)) for hit in hits]
        return sorted(hits, key=lambda hit: -hit.score)[:limit]
