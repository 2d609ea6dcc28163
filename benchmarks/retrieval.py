"""Recall@5 of skill search, and of its parts: `python benchmarks/retrieval.py [--misses]`."""

from __future__ import annotations

import json
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

from profilers.vocabulary import CHALLENGES
from skills_kb import Library, Retriever
from skills_kb.catalogue import scan
from skills_kb.reranking import Reranker
from skills_kb.storage import BUILTIN

QUERIES = Path(__file__).with_name("retrieval_queries.json")
TOP = 5


def best(library: Library, scores: Sequence[float]) -> list[str]:
    order = sorted(range(len(scores)), key=lambda position: -scores[position])
    return [library.skills[position].name for position in order[:TOP] if scores[position] > 0]


def recalls(every: int = 1) -> dict[str, dict[str, dict[str, float]]]:
    """By set, method and query: the share of the relevant skills that are among the first five.

    Reranking is slow, so `search` may be given only one query in `every`.
    """
    sets, library = json.loads(QUERIES.read_bytes())["sets"], Library(scan(BUILTIN)[0])
    results: dict[str, dict[str, dict[str, float]]] = {}
    with Retriever(library, CHALLENGES.values()) as retriever:
        reranker = Reranker(retriever)
        answered = [query for labels in sets.values() for query in labels if labels[query]]
        retriever.warm(answered)
        reranker.prepare(answered[::every])
        if retriever.notice:
            raise RuntimeError(retriever.notice)
        methods = {
            "search": lambda query: [hit.skill.name for hit in reranker.search(query, limit=TOP)],
            "unreranked": lambda query: [hit.skill.name for hit in retriever.search(query, limit=TOP)],
            "embeddings": lambda query: best(library, retriever.index.saved(query) or ()),
            "keywords": lambda query: best(library, retriever.keywords.scores(query)),
        }
        for name, labels in sets.items():
            results[name] = {
                method: {
                    query: statistics.fmean(library.get(skill).name in find(query) for skill in relevant)
                    for query, relevant in labels.items()
                    if relevant and (method != "search" or query in answered[::every])
                }
                for method, find in methods.items()
            }
    return results


def main() -> None:
    print(f"{'set':<13}{'method':<12}{'queries':>7}{'recall@5':>10}{'std. error':>12}{'any in 5':>10}")
    for name, methods in recalls().items():
        for method, found in methods.items():
            values = list(found.values())
            mean, error = statistics.fmean(values), statistics.stdev(values) / len(values) ** 0.5
            some = statistics.fmean(map(bool, values))
            print(f"{name:<13}{method:<12}{len(values):>7}{mean:>10.3f}{error:>12.3f}{some:>10.3f}")
        if "--misses" in sys.argv:
            print(*(f"  {v:.2f} {query}" for query, v in methods["search"].items() if v < 1), sep="\n")


if __name__ == "__main__":
    main()
