"""Runs a solver that is a program of its own."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Mapping, Sequence

from evaluation.solvers import SolverError


def run_command(command: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
    """What it prints goes to the task's log as it comes; if it fails, its own message is the error."""
    message = last = ""
    with subprocess.Popen(
        command, env=environment, stderr=subprocess.PIPE, text=True, errors="replace"
    ) as process:
        for line in process.stderr or ():
            print(line, end="", file=sys.stderr, flush=True)
            last = line.strip() or last
            if line.startswith("Error: "):
                message = last.removeprefix("Error: ")
    if process.returncode:
        raise SolverError(message or last or f"exit status {process.returncode}")
