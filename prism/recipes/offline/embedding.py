"""Embed phrases in another process, started on first use, so that the budget holds while torch loads."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from prism.run.context import RunContext
from skills_kb.index import EMBEDDER

Embed = Callable[[list[str]], np.ndarray | None]
WAIT_SHARE = 0.5
SERVER = """\
import json, os, sys
sys.path.insert(0, sys.argv[1])
replies, sys.stdout = sys.stdout, sys.stderr
from skills_kb.indexer import Embedder
embedder = Embedder(sys.argv[2])
for line in sys.stdin:
    print(json.dumps(embedder.encode(json.loads(line)).tolist()), file=replies, flush=True)
os._exit(0)
"""


@contextmanager
def embedder(run: RunContext) -> Iterator[Embed | None]:
    """A function from texts to unit vectors. It returns None once the embedder has failed or timed out."""
    name = os.environ.get("PRISM_EMBEDDER") or EMBEDDER
    reserve = (1 - WAIT_SHARE) * run.clock.remaining
    process: subprocess.Popen[str] | None = None

    def ask(server: subprocess.Popen[str], texts: list[str]) -> np.ndarray:
        assert server.stdin and server.stdout
        print(json.dumps(texts), file=server.stdin, flush=True)
        return np.array(json.loads(server.stdout.readline()))

    def embed(texts: list[str]) -> np.ndarray | None:
        nonlocal process
        process = process or subprocess.Popen(
            [sys.executable, "-P", "-c", SERVER, str(Path(__file__).parents[3]), name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env={"OMP_NUM_THREADS": "1", **os.environ, "TOKENIZERS_PARALLELISM": "false"},
        )
        try:
            return pool.submit(ask, process, texts).result(max(0, run.clock.remaining - reserve))
        except (OSError, ValueError):  # TimeoutError is an OSError.
            process.kill()
            run.note("The embedder was not available in time, so columns were matched without it.")
            return None

    with ThreadPoolExecutor(1) as pool:
        try:
            yield None if name == "none" else embed
        finally:
            if process:
                process.kill()
                with suppress(OSError, ValueError):
                    process.communicate()
