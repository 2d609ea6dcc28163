"""PRISM and its ablations, run through the command line as a user would."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path

from evaluation.attempt import Attempt
from evaluation.model import Settings
from evaluation.solvers import SolverError, option
from evaluation.solvers.question import read_question

PRISM = [sys.executable, "-P", "-m", "prism"]


def solve(attempt: Attempt) -> None:
    if attempt.settings.model:
        attempt.mark(llm_failure="the run did not finish")
    done = subprocess.run(
        command(attempt),
        env=environment(attempt.settings),
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        check=False,
    )
    sys.stderr.write(done.stderr)
    if attempt.settings.model and (record := attempt.out / "run.json").exists():
        llm = json.loads(record.read_text(encoding="utf-8")).get("llm") or {"failure": "no LLM was used"}
        attempt.mark(llm_failure=llm.get("failure"), calls=llm.get("calls", 0), tokens=llm.get("tokens", 0))
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
        raise SolverError(next((line for line in lines if line.startswith("Error: ")), lines[-1]))


def command(attempt: Attempt) -> list[str]:
    settings = attempt.settings
    request = read_question(attempt.question, attempt.files)
    instructions = attempt.scratch / "question.txt"
    instructions.write_text(attempt.question, encoding="utf-8")
    flags = {
        "test": request.test,
        "id": request.id,
        "task": request.task,
        "metric": request.metric,
        "describe": request.description,
        "instructions": instructions if request.prescribed else None,
        "resample": request.resample,
        "strategy": settings.solver.removeprefix("prism").removeprefix("-") or None,
        "record": option(settings, "record").replace("{task}", attempt.name) or None,
        "trials": settings.trials,
        "seed": settings.seed,
        "threads": settings.threads,
        "model": settings.model,
        "skills": settings.skills,
        "out": attempt.out,
        "budget": f"{attempt.remaining():.2f}",
    }
    return [
        *PRISM,
        "run",
        str(request.train),
        *(f"--target={name}" for name in request.targets),
        *(f"--{name}={value}" for name, value in flags.items() if value is not None),
        "--unattended",
        "--no-save-fit",
    ]


def environment(settings: Settings) -> dict[str, str]:
    """The run's settings in place of the user's standing ones, which the results would not record."""
    standing = ("model", "budget", "trials", "skills", "send_values", "quiet")
    passed = ("max_tokens", "reply_tokens", "reasoning_effort", "sandbox", "allow_unisolated")
    values = dict.fromkeys(standing, "") | {name: str(getattr(settings, name) or "") for name in passed}
    return {**os.environ, "PRISM_CONFIG": os.devnull, **{f"PRISM_{k.upper()}": v for k, v in values.items()}}


def warm(settings: Settings) -> None:
    """Build the skill index, which a user pays for once and not for each table."""
    from profilers.vocabulary import CHALLENGES
    from skills_kb import Library, Retriever

    library = Library.load([Path(settings.skills)] if settings.skills else [])
    with Retriever(library, CHALLENGES.values(), wait=None) as retriever:
        if not retriever.warm():
            print(f"Warning: {retriever.notice}", file=sys.stderr)
