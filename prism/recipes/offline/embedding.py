"""Embed phrases in the skill indexer, started on first use, so that the budget holds while torch loads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import numpy as np

from prism.run.context import RunContext
from skills_kb.indexer_process import IndexerProcess, embedder_name

Embed = Callable[[list[str]], np.ndarray | None]
WAIT_SHARE = 0.5


@contextmanager
def embedder(run: RunContext) -> Iterator[Embed | None]:
    """A function from texts to unit vectors. It returns None once the embedder has failed or timed out."""
    name = embedder_name()
    reserve = (1 - WAIT_SHARE) * run.budget.remaining
    process: IndexerProcess | None = None

    def embed(texts: list[str]) -> np.ndarray | None:
        nonlocal process
        process = process or started.enter_context(closing(IndexerProcess()))
        reply = pool.submit(process.ask, {"embedder": name, "texts": texts})
        try:
            return np.array(reply.result(max(0, run.budget.remaining - reserve))["vectors"])
        except (OSError, KeyError):  # TimeoutError is an OSError.
            process.close()
            run.note("The embedder was not available in time, so columns were matched without it.")
            return None

    with ThreadPoolExecutor(1) as pool, ExitStack() as started:
        yield None if name == "none" else embed
