"""Runs one solver on one task: copies of the files, a process of its own, and a time limit."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import psutil

from evaluation import solvers
from evaluation.attempt import ANSWER, marks_file
from evaluation.masking import masking
from evaluation.model import Settings

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")
LOG_BYTES = 200_000


@dataclass(frozen=True)
class Order:
    """All that a machine needs to attempt a task. It holds no answer, and no path to one."""

    name: str
    question: str
    files: Mapping[str, bytes]
    settings: Settings
    brief: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Delivery:
    files: Mapping[str, bytes]
    seconds: float
    error: str = ""
    marks: Mapping[str, Any] = field(default_factory=dict)


def time_limit(settings: Settings) -> float:
    """When a solver is stopped: a little after the budget, so that one which keeps to it can exit."""
    return settings.budget * solvers.describe(settings.solver).overrun + max(2.0, 0.05 * settings.budget)


def launch(
    order: Order,
    *,
    cpus: Sequence[int] = (),
    hidden: Sequence[Path] = (),
    stop: threading.Event | None = None,
) -> Delivery:
    """`cpus` pins the solver, `hidden` paths are masked from a plug-in, and `stop` ends it early."""
    if lookup := solvers.describe(order.settings.solver).lookup:
        answer = solvers.own(lookup)(order.name, order.settings)
        if answer is None:
            return Delivery({}, 0.0, "no answer is saved for this task")
        return Delivery({ANSWER: answer.encode(errors="replace")}, 0.0)
    solvers.prepare(order.settings)
    wrapper = masking(hidden) if solvers.is_plugin(order.settings.solver) else []
    with tempfile.TemporaryDirectory(prefix="prism-bench-", ignore_cleanup_errors=True) as folder:
        work = Path(folder)
        for name in ("input", "out", "scratch"):
            (work / name).mkdir()
        unpack(order.files, work / "input")
        seconds, error = _supervise(order, work, cpus, wrapper, stop or threading.Event())
        marks = {}
        if (saved := marks_file(work / "scratch")).exists():
            marks = json.loads(saved.read_text(encoding="utf-8"))
        files = {
            path.name: path.read_bytes()
            for path in (work / "out").glob("[!.]*")
            if path.is_file() and not path.is_symlink()
        }
        if log := (work / "log").read_bytes()[-LOG_BYTES:]:
            files["solver.log"] = log
        return Delivery(files, seconds, str(marks.pop("error", "") or error), marks)


def unpack(files: Mapping[str, bytes], folder: Path) -> None:
    for name, data in files.items():
        path = folder / name
        if not path.resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"the file name {name!r} leads out of the task's folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def _supervise(
    order: Order, work: Path, cpus: Sequence[int], wrapper: Sequence[str], stop: threading.Event
) -> tuple[float, str]:
    settings = order.settings
    limit = time_limit(settings)
    lifeline, held = os.pipe()
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, lifeline)
        stack.callback(os.close, held)
        start = time.monotonic()
        note = {
            **vars(order),
            "files": list(order.files),
            "settings": asdict(settings),
            "deadline": start + settings.budget,
            "cpus": list(cpus),
            "lifeline": lifeline,
            "home": str(Path.cwd()),
        }
        (work / "order.json").write_text(json.dumps(note), encoding="utf-8")
        log = stack.enter_context((work / "log").open("wb"))
        process = subprocess.Popen(
            [*wrapper, sys.executable, "-P", "-m", "evaluation.child", str(work / "order.json")],
            cwd=work / "input",
            env={**os.environ, **dict.fromkeys(THREAD_VARIABLES, str(settings.threads))},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lifeline],
            start_new_session=True,
        )
        stack.callback(_end, process)
        while not stop.is_set() and (left := start + limit - time.monotonic()) > 0:
            with contextlib.suppress(subprocess.TimeoutExpired):
                status = process.wait(min(left, 0.25))
                return time.monotonic() - start, f"the solver exited with status {status}" if status else ""
        return time.monotonic() - start, "stopped at the time limit"


def _end(process: subprocess.Popen[bytes]) -> None:
    """End the solver and all that it started, also what left its process group."""
    family: list[psutil.Process] = []
    if process.poll() is None:
        with contextlib.suppress(psutil.Error, OSError, subprocess.TimeoutExpired):
            family = psutil.Process(process.pid).children(recursive=True)
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(1)
    with contextlib.suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()
    process.wait()
