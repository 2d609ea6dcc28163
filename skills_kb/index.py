"""Similarities between queries and a library's skills.

They come from the indexer process and are kept on disk, so a warm run imports neither Chroma nor torch.
"""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import sys
import threading
import time
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from skills_kb.catalogue import Library
from skills_kb.errors import SkillError
from skills_kb.skill import Skill
from skills_kb.storage import cache_folder, fingerprint

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
FORMAT = "2"
START = "import sys; sys.path.append(sys.argv[1]); from skills_kb.indexer import main; main()"


def passage(skill: Skill) -> str:
    """What is embedded for a skill: a line on what it is, then a line for each symptom."""
    about = f"{skill.name.replace('-', ' ')}. {skill.description} {skill.section('When it helps')}"
    return "\n".join(" ".join(line.split()) for line in [about, *skill.symptoms.split("|")] if line.strip())


class Index:
    """`failure` says why the embedder is of no use; `embedded` counts the skills embedded so far."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.embedder = os.environ.get("PRISM_EMBEDDER") or EMBEDDER
        if Path(self.embedder).is_dir():
            self.embedder = str(Path(self.embedder).resolve())
        self.folder = cache_folder() / "index" / fingerprint(FORMAT, self.embedder)
        self.scores = self.folder / "similarities" / library.wording
        self.failure = "PRISM_EMBEDDER is none" if self.embedder == "none" else None
        self.embedded = 0
        self._loaded: dict[str, Sequence[float]] = {}
        self._thread: threading.Thread | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._guard = threading.RLock()

    def _path(self, query: str) -> Path:
        return self.scores / fingerprint(query)

    def saved(self, query: str) -> Sequence[float] | None:
        """The query's cosine similarity to each skill, in the library's order, if it is known."""
        if query not in self._loaded:
            path, values = self._path(query), array("f")
            with suppress(OSError):
                data = path.read_bytes()
                if len(data) == values.itemsize * len(self.library.skills):
                    values.frombytes(data)
                    self._loaded[query] = values
                else:
                    path.unlink()
        return self._loaded.get(query)

    def start(self, queries: Iterable[str]) -> None:
        """Begin on the queries that are not saved yet, unless the indexer is already at work."""
        with self._guard:
            missing = [query for query in queries if self.saved(query) is None]
            if missing and not self.failure and not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._build, args=(missing,), daemon=True)
                self._thread.start()

    def ready(self, queries: Sequence[str], deadline: float | None) -> bool:
        """Wait for these queries, until `deadline` on `time.monotonic` at most."""
        while any(self.saved(query) is None for query in queries):
            self.start(queries)
            left = None if deadline is None else deadline - time.monotonic()
            if self.failure or (left is not None and left <= 0):
                return False
            if self._thread:
                self._thread.join(left)
        return True

    def rerank(self, queries: list[str], request: dict[str, Any]) -> None:
        """Save these queries' similarities and then serve a `Reranker`'s request, however long it takes."""
        if self._thread:
            self._thread.join()
        if not self.failure:
            self._build(queries, request)

    def _build(self, queries: list[str], rerank: dict[str, Any] | None = None) -> None:
        atexit.register(self.close)
        try:
            reply = self._ask(queries, rerank)
            self.embedded += int(reply.get("embedded", 0))
            if any(self.saved(query) is None for query in queries):
                self.failure = self.failure or reply.get("error", "the skill indexer stopped unexpectedly")
        except (OSError, SkillError) as error:
            self.failure = self.failure or f"the skill index could not be built ({error})"
        finally:
            atexit.unregister(self.close)

    def _ask(self, queries: list[str], rerank: dict[str, Any] | None) -> dict[str, str]:
        request = {
            "folder": str(self.folder),
            "embedder": self.embedder,
            "skills": [passage(skill) for skill in self.library.skills],
            "queries": {query: str(self._path(query)) for query in queries},
            "rerank": rerank,
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._guard:
            if self.failure:
                return {}
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", "-c", START, str(Path(__file__).parent.parent)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=self.folder,  # Chroma would read a .env file in the user's folder.
                env={"OMP_NUM_THREADS": "1", **os.environ, "TOKENIZERS_PARALLELISM": "false"},
            )
        assert process.stdin and process.stdout
        with process, suppress(ValueError, IndexError):  # Closed meanwhile, or it died without a reply.
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            return json.loads(process.stdout.read().splitlines()[-1])
        return {}

    def close(self) -> None:
        """End the indexer. What it has downloaded and embedded is kept for the next one."""
        with self._guard:
            self.failure = self.failure or "the skill index was closed"
            process = self._process
        if process and process.stdin and process.poll() is None:
            with suppress(OSError):
                process.stdin.close()
            try:
                process.wait(0.3)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
