"""`prism skills distill`: hand the distiller its files, an LLM and a verifier."""

from __future__ import annotations

import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from prism.cli.errors import fail
from prism.cli.skills_admit import AllowUnisolated, SandboxURL, open_checker
from prism.cli.skills_options import SkillsFolder, home_for, open_library, plain

if TYPE_CHECKING:
    from skills_kb.distill.distiller import Distiller
    from skills_kb.distill.writing import Ask, Writer

SHOWN = 15


def say(text: str) -> None:
    print(plain(text), file=sys.stderr)


def distill(
    paths: Annotated[
        list[Path], typer.Argument(help="Notebooks, scripts, folders, or a Meta Kaggle export.")
    ],
    model: Annotated[str | None, typer.Option(help="The LLM that writes new skills from the drafts.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most drafts to send to the LLM.")] = 20,
    medal: Annotated[str | None, typer.Option(help="Meta Kaggle: at least gold, silver or bronze.")] = None,
    code: Annotated[Path | None, typer.Option(metavar="DIR", help="Meta Kaggle Code's folder.")] = None,
    skills: SkillsFolder = None,
    sandbox: SandboxURL = None,
    allow_unisolated: AllowUnisolated = False,
) -> None:
    """Read notebooks, without running them, for evidence of known skills and drafts of new ones."""
    from profilers.vocabulary import CHALLENGES
    from skills_kb import SkillError
    from skills_kb.distill.distiller import Distiller
    from skills_kb.distill.finding import find
    from skills_kb.distill.writing import Writer
    from skills_kb.evidence import ledger

    files = [found for path in paths for found in find(path, medal, code)]
    if not files:
        raise SkillError(f"there is no notebook or script to distil in {', '.join(map(str, paths))}")
    folder = home_for(skills)
    folder.mkdir(parents=True, exist_ok=True)
    library = open_library([folder])
    with ExitStack() as stack:
        writer = None
        if model:
            checker = stack.enter_context(open_checker(sandbox, allow_unisolated))
            checker.sandbox()  # Refuse an unisolated machine before any tokens are spent.
            writer = Writer(library.skills, folder, open_model(model, stack), checker.faults, CHALLENGES)
        distiller = Distiller(stack.enter_context(ledger(folder, create=True)), library.skills)
        read_all(distiller, files)
        outage = write_skills(distiller, writer, limit) if writer else None
        report(distiller, folder)
    if outage:
        fail(f"the LLM stopped answering ({outage}). Run the same command to go on from here.", 1)


def open_model(model: str, stack: ExitStack) -> Ask:
    from prism.llm.client import Client
    from prism.llm.errors import Refused
    from prism.llm.parsing import fenced, json_in

    client = stack.enter_context(Client(model))
    client.check()

    def ask(prompt: str) -> tuple[dict[str, Any] | None, list[str]]:
        try:
            reply = client.ask(prompt, purpose="distill")
        except Refused as error:
            return {"skip": f"the provider refused the passage: {error}"}, []
        return json_in(reply), [text for text in fenced(reply) if not text.lstrip().startswith("{")]

    return ask


def read_all(distiller: Distiller, files: list[tuple[Path, dict[str, str]]]) -> None:
    for warning in distiller.warnings:
        say(f"Warning: {warning}")
    started = time.monotonic()
    for done, (path, source) in enumerate(files, start=1):
        if reason := distiller.read(path, source):
            say(f"skipped {path}: {reason}")
        if done % 500 == 0:
            say(f"{done} of {len(files)} files")
    counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(distiller.counts.items()))
    print(f"Files: {counts} ({time.monotonic() - started:.1f} s)")


def write_skills(distiller: Distiller, writer: Writer, limit: int) -> str | None:
    """Returns what went wrong if the LLM failed midway."""
    from prism.llm.errors import LLMError

    waiting = [draft for draft in distiller.drafts() if draft.outcome is None]
    for number, draft in enumerate(waiting[:limit], start=1):
        first = draft.sources[0]
        say(f"draft {number} of {min(limit, len(waiting))}: {first['file']}, {first['at']}")
        try:
            result = writer.write(draft)
        except LLMError as error:
            return str(error)
        distiller.settle(draft, result.skill, result.reason)
        print(plain(f"{result.action}: {result.skill or result.reason.splitlines()[0]}"), flush=True)
    if len(waiting) > limit:
        say(f"{len(waiting) - limit} more drafts are waiting; run again, or raise --limit.")
    return None


def report(distiller: Distiller, folder: Path) -> None:
    from skills_kb.distill.distiller import drafts_page
    from skills_kb.files import write_text

    seen, drafts = distiller.recognised(), distiller.drafts()
    print(f"Evidence: {seen.total()} sightings of {len(seen)} skills")
    for name, count in seen.most_common(SHOWN):
        print(f"{count:>7}  {name}")
    write_text(folder / "drafts.md", drafts_page(drafts))
    print(f"Drafts: {len(drafts)}, listed in {folder / 'drafts.md'}")
    for draft in drafts[:SHOWN]:
        first = draft.sources[0]
        print(plain(f"{len(draft.sources):>7}  {draft.stage:<11}  {first['file']}, {first['at']}"))
