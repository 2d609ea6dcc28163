"""A results folder: what it was run with (bench.json), and a line per finished task (results.jsonl)."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from evaluation.model import Row
from profilers.errors import InputError
from skills_kb.files import write_json, write_text

FORMAT = 1
MANIFEST = "bench.json"
RESULTS = "results.jsonl"


@dataclass
class Results:
    """`manifest["conditions"]` must stay the same for a run to resume; the rest is for the record."""

    path: Path
    manifest: dict[str, Any]
    rows: list[Row]

    @property
    def conditions(self) -> dict[str, Any]:
        return self.manifest["conditions"]

    @classmethod
    def read(cls, path: Path) -> Results:
        try:
            manifest = json.loads((path / MANIFEST).read_text(encoding="utf-8"))
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{path} is not a folder written by `prism-bench run`: no {MANIFEST}.") from None
        except ValueError as error:
            raise InputError(f"{path / MANIFEST} is damaged: {error}.") from None
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise InputError(f"{path / MANIFEST} is not in format {FORMAT}, the one that this version reads.")
        return cls(path, manifest, _read_rows(path / RESULTS))

    def add(self, row: Row) -> None:
        with (self.path / RESULTS).open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")
            file.flush()
            os.fsync(file.fileno())
        self.rows.append(row)

    def keep(self, rows: Sequence[Row]) -> None:
        write_text(self.path / RESULTS, "".join(json.dumps(row) + "\n" for row in rows))
        self.rows = list(rows)


@contextmanager
def open_for_writing(path: Path, conditions: dict[str, Any], record: dict[str, Any]) -> Iterator[Results]:
    """Start a results folder, or resume it under the same conditions. One process writes it at a time."""
    if path.is_file():
        raise InputError(f"--out {path} is a file; name a folder.")
    if not (path / MANIFEST).exists() and any(path.glob("[!.]*")):
        raise InputError(f"{path} holds files that `prism-bench run` did not write; name another --out.")
    path.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path / ".lock", timeout=0).acquire()
    except Timeout:
        raise InputError(f"another run is writing to {path}.") from None
    with held:
        if not (path / MANIFEST).exists():
            write_json(path / MANIFEST, {"format": FORMAT, "conditions": conditions, **record})
        results = Results.read(path)
        changed = [
            f"{name} was {results.conditions.get(name)} and is now {value}"
            for name, value in conditions.items()
            if results.conditions.get(name) != value
        ]
        if changed:
            raise InputError(f"{path} cannot be resumed: {'; '.join(changed)}. Name another --out.")
        results.keep(results.rows)  # drops a line torn by a crash
        yield results


def _read_rows(path: Path) -> list[Row]:
    # What follows the last newline is empty, or a line that a crash cut short.
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    rows = []
    for number, line in enumerate(lines, 1):
        try:
            row = json.loads(line)
            if not {"task", "variant", "type", "score", "seconds"} <= row.keys():
                raise ValueError("fields are missing")
        except (ValueError, AttributeError) as error:
            raise InputError(f"line {number} of {path} is damaged ({error}); delete that line.") from None
        rows.append(row)
    return rows
