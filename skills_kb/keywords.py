"""BM25 over skills' words: half of free-text search, and all of it without an embedder."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from skills_kb.files import write_bytes
from skills_kb.skill import Skill

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a about an and any are as at be been but by can do does for from get has have how i if in into is "
        "it its just like me my of on or our should so some than that the their them then there these they "
        "this to us was way we what when where which while will with would you your",
    )
)
# A word in the name, the description, the symptoms or the tags counts twice. SQLite's scores are negative.
MATCHES = "SELECT name, -bm25(skills, 0, 2, 1) FROM skills WHERE skills MATCH ?"


def terms(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", text.lower()) if word not in STOP_WORDS]


def keyword_scores(skills: Sequence[Skill], text: str, cache: Path | None = None) -> dict[str, float]:
    """The score of each skill that has a word of `text`. `cache` is a file for exactly these skills."""
    query = [" OR ".join(f'"{term}"' for term in dict.fromkeys(terms(text))) or '""']
    if cache:
        with suppress(OSError, sqlite3.Error), closing(sqlite3.connect(cache)) as database:
            return dict(database.execute(MATCHES, query))
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(
            "CREATE VIRTUAL TABLE skills USING fts5(name UNINDEXED, head, body, tokenize=porter)"
        )
        for skill in skills:
            head = " ".join([skill.name, skill.description, skill.symptoms, *skill.challenges])
            body = skill.body.partition("## Pitfalls")[0].partition("## Sources")[0]
            row = (skill.name, " ".join(terms(head)), " ".join(terms(body)))
            database.execute("INSERT INTO skills VALUES (?, ?, ?)", row)
        database.commit()
        if cache:
            with suppress(OSError):
                write_bytes(cache, database.serialize())
        return dict(database.execute(MATCHES, query))
