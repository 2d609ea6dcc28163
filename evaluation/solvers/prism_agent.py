"""PRISM and its ablations, run through the command line as a user would."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

from evaluation.attempt import Attempt
from evaluation.model import Settings
from evaluation.solvers import option
from evaluation.solvers.brief import prism_flags, read_request
from evaluation.solvers.command import run_command
from profilers.names import listed

PRISM = [sys.executable, "-P", "-m", "prism"]


def solve(attempt: Attempt) -> None:
    if not attempt.settings.model:
        run_command(command(attempt), environment(attempt.settings))
        return
    # Without its LLM the agent still delivers, and that score must not pass for the LLM's.
    attempt.mark(llm_failure="the run did not finish")
    try:
        run_command(command(attempt), environment(attempt.settings))
    finally:
        if (record := attempt.out / "run.json").exists():
            llm = json.loads(record.read_text(encoding="utf-8")).get("llm") or {"failure": "no LLM was used"}
            attempt.mark(llm_failure=llm.get("failure"))


def command(attempt: Attempt) -> list[str]:
    settings = attempt.settings
    request = read_request(attempt)
    instructions = attempt.scratch / "question.txt"
    instructions.write_text(attempt.question, encoding="utf-8")
    flags = {
        "test": request.test,
        "id": request.id,
        "task": request.task,
        "metric": attempt.brief["metric"] if attempt.brief else request.metric,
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
        *prism_flags(attempt.brief, attempt.files),
        *(f"--exclude={name}" for name in learned_here(request.train, settings)),
        "--unattended",
        "--no-save-fit",
    ]


def learned_here(train: Path, settings: Settings) -> list[str]:
    """The skills distilled from wins on this table alone, with which its score would mean little."""
    from skills_kb import Library
    from skills_kb.distill.wins import learned_only_from
    from skills_kb.files import file_hash

    library = Library.load([Path(settings.skills)] if settings.skills else [])
    sha256 = file_hash(train)
    return [skill.name for skill in library.skills if learned_only_from(skill, sha256)]


def environment(settings: Settings) -> dict[str, str]:
    """The run's settings in place of the user's standing ones, which the results would not record."""
    standing = ("model", "budget", "trials", "skills", "no_values", "quiet")
    passed = ("token_cap", "reply_tokens", "reasoning_effort", "sandbox", "allow_unisolated")
    values = dict.fromkeys(standing, "") | {name: str(getattr(settings, name) or "") for name in passed}
    return {**os.environ, "PRISM_CONFIG": os.devnull, **{f"PRISM_{k.upper()}": v for k, v in values.items()}}


def warm(settings: Settings) -> None:
    """Build the skill index, which a user pays for once and not for each table."""
    from profilers.vocabulary import CHALLENGES
    from skills_kb import Library, Retriever

    library = Library.load([Path(settings.skills)] if settings.skills else [])
    if own := [skill.name for skill in library.skills if not skill.builtin]:
        print(f"PRISM has these skills of yours too: {listed(own, 8)}.", file=sys.stderr)
    with Retriever(library, CHALLENGES, wait=None) as retriever:
        if not retriever.warm():
            print(f"Warning: {retriever.notice}", file=sys.stderr)
