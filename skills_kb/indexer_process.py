"""The parent's handle on the indexer. Chroma and torch load there, where they cannot hold up a run."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
START = "import sys; sys.path.append(sys.argv[1]); from skills_kb.indexer import main; main()"


def embedder_name() -> str:
    """A model's name, its folder, or `none`."""
    name = os.environ.get("PRISM_EMBEDDER") or EMBEDDER
    return str(Path(name).resolve()) if Path(name).is_dir() else name


class IndexerProcess:
    def __init__(self, folder: Path | None = None) -> None:
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", START, str(Path(__file__).parent.parent)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            env={"OMP_NUM_THREADS": "1", **os.environ, "TOKENIZERS_PARALLELISM": "false"},
        )

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        """The reply, which is empty if the process was closed meanwhile or died without one."""
        with suppress(ValueError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
            return json.loads(self._process.stdout.readline())
        return {}

    def close(self) -> None:
        """Any thread may end it. What it has downloaded and embedded is kept for the next one."""
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.3)
        self._process.kill()
        self._process.wait()
        self._process.stdout.close()
