"""Run a whole Python script in any sandbox, with files in and files out."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from prism.sandbox.connection import MEMORY_SIGNS
from prism.sandbox.job import Job, Sandbox, Status
from prism.sandbox.shipping import job_code
from profilers.errors import InputError

KEPT_OUTPUT = 1 << 20
# On top of the script's own seconds, so that one which runs out of time still returns its output and files.
MARGIN_SECONDS = 30.0


@dataclass(frozen=True)
class ScriptResult:
    """`status` is "ok" for exit code 0 and "error" for another. Without an exit, `return_code` is None."""

    status: Status
    return_code: int | None = None
    stdout: str = ""
    stderr: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    seconds: float = 0.0


def relative_name(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in name:
        raise InputError(f"{name!r} is not a file name inside the working folder")
    return name


def read_files(files: Mapping[str, bytes | Path] | None) -> dict[str, bytes]:
    try:
        return {
            relative_name(name): data.read_bytes() if isinstance(data, Path) else data
            for name, data in (files or {}).items()
        }
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None


def script_status(code: int | None, stderr: str) -> Status:
    if code is None:
        return "timeout"
    if code == 0:
        return "ok"
    last_line = stderr.strip().rpartition("\n")[2]
    if any(sign in last_line for sign in ("MemoryError", *MEMORY_SIGNS)):
        return "memory"
    return "error" if code > 0 else "crash"


def run_script(
    sandbox: Sandbox,
    code: str,
    files: Mapping[str, bytes | Path] | None = None,
    fetch: Iterable[str] = (),
    seconds: float = 60.0,
    *,
    deadline: float | None = None,
    threads: int = 1,
) -> ScriptResult:
    """Run `code` as `__main__` in a folder of `files`, and bring back those of `fetch` that then exist."""
    wanted = [relative_name(name) for name in fetch]
    if deadline is not None:
        left = deadline - time.monotonic()
        seconds = min(seconds, left - min(0.5, left / 4))
    payload = {
        "code": code,
        "files": read_files(files),
        "fetch": wanted,
        "seconds": seconds,
        "keep": KEPT_OUTPUT,
    }
    job = Job(job_code("capture", "script_job"), payload, seconds + MARGIN_SECONDS, deadline, threads)
    outcome = sandbox.run(job)
    if outcome.status != "ok":
        return ScriptResult(outcome.status, stderr=outcome.error, seconds=outcome.seconds)
    match outcome.value:
        case {
            "code": int() | None as exit_code,
            "stdout": str(stdout),
            "stderr": str(stderr),
            "files": dict(made),
            "seconds": float(took),
        }:
            kept = {name: made[name] for name in wanted if isinstance(made.get(name), bytes)}
            return ScriptResult(script_status(exit_code, stderr), exit_code, stdout, stderr, kept, took)
    return ScriptResult("crash", stderr="the script's result cannot be read", seconds=outcome.seconds)
