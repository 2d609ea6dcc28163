"""AutoGluon Tabular, in an environment of its own, since it needs an older pandas than PRISM does."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path

from evaluation import tables
from evaluation.attempt import Attempt
from evaluation.model import Settings
from evaluation.solvers import option
from evaluation.solvers.brief import read_request
from evaluation.solvers.command import run_command

STACKING = {"": {}, "on": {"dynamic_stacking": True}, "off": {"dynamic_stacking": False}}


def solve(attempt: Attempt) -> None:
    settings = attempt.settings
    job = {
        **asdict(read_request(attempt)),
        "reader": tables.__file__,
        "presets": option(settings, "presets"),
        "stacking": STACKING[option(settings, "dynamic-stacking")],
        "threads": settings.threads,
        "seed": settings.seed,
        "ends": time.time() + attempt.remaining(),
        "scratch": attempt.scratch,
        "out": attempt.out,
    }
    script = Path(__file__).with_name("autogluon_fit.py")
    run_command([_python(settings), "-I", str(script), json.dumps(job, default=str)])


def check(settings: Settings) -> None:
    from profilers.errors import InputError

    if option(settings, "dynamic-stacking") not in STACKING:
        raise InputError("the option dynamic-stacking is on or off.")
    probe = [_python(settings), "-I", "-c", "import importlib.metadata as m; m.version('autogluon.tabular')"]
    try:
        subprocess.run(probe, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        raise InputError(
            f"{probe[0]} has no AutoGluon. Install 'autogluon.tabular[all]' in an environment of its own, "
            "and add --option python=ENVIRONMENT/bin/python."
        ) from None


def _python(settings: Settings) -> str:
    return option(settings, "python") or sys.executable
