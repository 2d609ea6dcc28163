"""The skills nearest to a query, by Chroma's answers to filtered top-k questions.

The indexer process asks them and keeps the answers on disk, so a warm run imports neither Chroma nor torch.
"""

from __future__ import annotations

import atexit
import json
import os
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from skills_kb.catalogue import Library
from skills_kb.errors import SkillError
from skills_kb.indexer_process import IndexerProcess, embedder_name
from skills_kb.record import GENERAL
from skills_kb.skill import Skill
from skills_kb.storage import cache_folder, fingerprint

FORMAT = "3"
# How many skills Chroma returns under one filter.
NEAREST = 25


def entry(skill: Skill) -> dict[str, Any]:
    """What Chroma holds of a skill. Its text is a line on what it is, then a line for each symptom."""
    about = f"{skill.name.replace('-', ' ')}. {skill.description} {skill.section('When it helps')}"
    lines = [" ".join(line.split()) for line in [about, *skill.symptoms.split("|")] if line.strip()]
    metadata = {"stage": skill.stage, "tasks": list(skill.tasks), "challenges": tags(skill)}
    return {"name": skill.name, "text": "\n".join(lines), "metadata": metadata}


def tags(skill: Skill) -> list[str]:
    return [*(skill.challenges or skill.requires)] or [GENERAL]


def filters(skills: Sequence[Skill], challenge: str | None) -> list[dict[str, Any]]:
    """The `where` clauses under which a query is asked.

    Free text is asked of each stage. A challenge's wording is asked of each stage and task, once among the
    skills for that challenge and once among the general ones, so that neither kind crowds out the other.
    """
    if challenge is None:
        return [{"stage": stage} for stage in sorted({skill.stage for skill in skills})]
    wanted = {challenge, GENERAL}
    held = {(s.stage, task, tag) for s in skills for tag in wanted.intersection(tags(s)) for task in s.tasks}
    return [
        {"$and": [{"stage": stage}, {"tasks": {"$contains": task}}, {"challenges": {"$contains": tag}}]}
        for stage, task, tag in sorted(held)
    ]


class Index:
    """Starts the indexer when an answer is missing, and reads the saved ones.

    `challenges` gives each tag's wording; any other query is free text. `failure` says why the embedder is of
    no use, and `embedded` counts the skills embedded so far.
    """

    def __init__(self, library: Library, challenges: Mapping[str, str]) -> None:
        self._tags = {text: tag for tag, text in challenges.items()}
        self.library = library
        self.embedder = embedder_name()
        self.folder = cache_folder() / "index" / fingerprint(FORMAT, self.embedder)
        self.answers = self.folder / "answers" / library.wording
        self.failure = "PRISM_EMBEDDER is none" if self.embedder == "none" else None
        self.embedded = 0
        self._loaded: dict[str, dict[str, float]] = {}
        self._thread: threading.Thread | None = None
        self._process: IndexerProcess | None = None
        self._guard = threading.RLock()

    def _path(self, query: str) -> Path:
        return self.answers / fingerprint(query, self._tags.get(query, ""), str(NEAREST))

    def has(self, query: str) -> bool:
        """Whether the answer is on disk. A run reads only the few that its table calls for."""
        return os.path.isfile(self._path(query))  # noqa: PTH113 (pathlib raises if a folder is forbidden)

    def saved(self, query: str) -> dict[str, float] | None:
        """The cosine similarities of the skills nearest to the query, by name, if they are known."""
        if query not in self._loaded:
            with suppress(OSError, ValueError, TypeError):
                self._loaded[query] = dict(json.loads(self._path(query).read_bytes()))
        return self._loaded.get(query)

    def start(self, queries: Iterable[str]) -> None:
        """Begin on the queries that are not saved yet, unless the indexer is already at work."""
        self._begin([query for query in queries if not self.has(query)])

    def _begin(self, missing: list[str]) -> None:
        with self._guard:
            if missing and not self.failure and not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._build, args=(missing,), daemon=True)
                self._thread.start()

    def ready(self, queries: Sequence[str], deadline: float | None) -> bool:
        """Wait for these queries, until `deadline` on `time.monotonic` at most."""
        while missing := [query for query in queries if self.saved(query) is None]:
            self._begin(missing)
            left = None if deadline is None else deadline - time.monotonic()
            if self.failure or (left is not None and left <= 0):
                return False
            if self._thread:
                self._thread.join(left)
        return True

    def _build(self, queries: list[str]) -> None:
        atexit.register(self.close)
        try:
            reply = self._ask(queries)
            self.embedded += int(reply.get("embedded", 0))
            if any(self.saved(query) is None for query in queries):
                self.failure = self.failure or reply.get("error", "the skill indexer stopped unexpectedly")
        except (OSError, SkillError) as error:
            self.failure = self.failure or f"the skill index could not be built ({error})"
        finally:
            atexit.unregister(self.close)

    def _ask(self, queries: list[str]) -> dict[str, str]:
        request = {
            "folder": str(self.folder),
            "embedder": self.embedder,
            "nearest": NEAREST,
            "skills": [entry(skill) for skill in self.library.skills],
            "queries": [
                {
                    "text": query,
                    "filters": filters(self.library.skills, self._tags.get(query)),
                    "path": str(self._path(query)),
                }
                for query in queries
            ],
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._guard:
            if self.failure:
                return {}
            # In its own folder, since Chroma would read a .env file in the user's.
            self._process = IndexerProcess(self.folder)
        with closing(self._process) as process:
            return process.ask(request)

    def close(self) -> None:
        """End the indexer, and start no other."""
        with self._guard:
            self.failure = self.failure or "the skill index was closed"
        if self._process:
            self._process.close()
