"""Start a run: claim the folder, open the sandbox, and hand over to the search or the recipe."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prism.run import folder
from prism.run.clock import Clock
from prism.run.context import RunContext, Source
from prism.run.progress import Progress
from prism.run.record import read_record, start_record
from prism.run.settings import Settings
from prism.sandbox import open_sandbox
from prism.sandbox.resources import cores as available_cores
from profilers.errors import InputError

if TYPE_CHECKING:
    from prism.data.kaggle import Competition

# Rounds have few trials and folds, so further cores do more as threads than as slots.
MOST_SLOTS = 8
# The share of the budget that a cold skill index is waited for.
INDEX_WAIT = 0.15


def launch(train: Source, test: Source | None, settings: Settings, started: float | None = None) -> Path:
    """Carry out a run and return its folder. This module loads no heavy library before the sandbox is
    started, so that the two warm up side by side."""
    clock = Clock(settings.seconds, started)
    name = train.resolve().name.split(".")[0] if isinstance(train, Path) else "table"
    competition = None
    if isinstance(train, Path) and train.is_dir():
        from prism.data.kaggle import open_folder

        competition = open_folder(train, test, settings)
        train, test, settings = competition.train, competition.test, competition.settings
    if not settings.target:
        raise InputError("Name the column to predict with --target.")
    inputs = [source for source in (train, test) if isinstance(source, Path)]
    for path in inputs:
        if not path.is_file():
            raise InputError(f"{path} is {'a folder, not a table' if path.is_dir() else 'not there'}.")
    inputs += filter(None, (settings.describe, settings.instructions, settings.recipe))
    out = settings.out or folder.new_folder(name)
    cores = min(settings.threads or available_cores(), available_cores())
    with (
        folder.claimed(out, settings, inputs),
        open_sandbox(min(cores, MOST_SLOTS), url=settings.sandbox) as sandbox,
    ):
        run = RunContext(settings, train, test, out, clock, Progress(clock, settings.quiet), sandbox, cores)
        if competition:
            run.notes = competition.notes
        if (
            settings.resume
            and (out / folder.RECORD).exists()
            and (record := read_record(out))["status"] == "done"
        ):
            folder.require_same_start(out, record, start_record(run))
            run.progress("That run has already finished")
            if (out / folder.REPORT).exists():
                return out
        else:
            carry_out(run, competition)
    from prism.report import write_report

    write_report(out)
    return out


def carry_out(run: RunContext, competition: Competition | None) -> None:
    settings = run.settings
    if settings.sandbox:
        run.sandbox.versions()  # A wrong address is found here, before anything is written.
    with ExitStack() as stack:
        if settings.model:
            from prism.authors.llm.author import connect

            if not settings.follows_recipe:
                run.require_isolation("Code written by an LLM")
            run.llm = connect(settings, run.folder, run.clock.deadline)
            stack.callback(run.llm.close)
        if settings.follows_recipe:
            from prism.recipes.run import follow

            follow(run)
        else:
            search(run, competition)


def search(run: RunContext, competition: Competition | None) -> None:
    from prism.agent.tasks import make_tasks
    from prism.data.load import profile_tables, read_tables
    from prism.export.delivery import Delivery
    from profilers.vocabulary import CHALLENGES
    from skills_kb import Library, Record, Retriever

    settings = run.settings
    library = Library.load(settings.skills)
    for fault in library.faults:
        run.warn(str(fault))
    if any(skill.executable and not skill.builtin for skill in library.skills) and not run.may_run_untrusted:
        run.warn("Your own skills were left out: they need an isolating sandbox, or --allow-unisolated.")
    start: dict[str, Any] = start_record(run)
    earlier = folder.read_start(run.folder, start) if settings.resume else None
    # The folds depend on the budget and the cores, and a resumed run must keep its folds.
    sized_for = earlier["sized_for"] if earlier else [settings.seconds, run.cores]
    data = profile_tables(run, read_tables(run, competition))
    tasks = make_tasks(run, data, *sized_for)
    if not earlier:
        folder.clear_outputs(run.folder)
        folder.write_start(run.folder, {**start, "sized_for": sized_for})
    delivery = Delivery(run, data, tasks)
    if not (run.folder / folder.SCRIPT).exists():
        delivery.write()

    from prism.agent.nodes import Agent

    # Under --trials the ranking must not depend on whether the index was warm.
    wait = settings.seconds * (0.5 if settings.trials else INDEX_WAIT)
    with Retriever(library, CHALLENGES.values(), wait=wait, record=Record.load(settings.record)) as retriever:
        if any(retriever.index.saved(query) is None for query in CHALLENGES.values()):
            run.progress("Indexing the skills; later runs reuse the index")
        Agent(run, data, tasks, sized_for[0], delivery, retriever, start).drive()
