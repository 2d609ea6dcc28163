"""Build a study's collaborators from the settings. No other module of the search chooses its own."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from prism.agent.schedule import Scheduler
from prism.agent.state import with_traits
from prism.agent.study import Study
from prism.authors.base import Workshop
from prism.authors.retrieval import Finder
from prism.authors.strategies import STRATEGIES
from prism.run import folder
from prism.run.context import RunContext
from prism.trials.costs import Costs
from prism.trials.journal import Journal
from prism.trials.runner import TrialRunner
from prism.validation.task import Task
from profilers.model import Profile
from profilers.vocabulary import CHALLENGES
from skills_kb import Library, Record, Retriever


def open_retriever(run: RunContext, library: Library) -> Retriever:
    for fault in library.faults:
        run.warn(str(fault))
    if any(skill.executable and not skill.builtin for skill in library.skills) and not run.may_run_untrusted:
        run.warn("Your own skills were left out: they need an isolating sandbox, or --allow-unisolated.")
    record = Record.load(run.settings.record)
    retriever = Retriever(library, CHALLENGES, wait=run.budget.index_wait(), record=record)
    if not all(map(retriever.index.has, CHALLENGES.values())):
        run.progress("Indexing the skills, which can take a minute; later runs reuse the index")
    return retriever


def open_study(
    run: RunContext, profile: Profile, tasks: Sequence[Task], retriever: Retriever, seconds: float
) -> tuple[Study, Scheduler, Finder]:
    """`seconds` is the budget that the tasks were sized for."""
    strategy = STRATEGIES[run.settings.strategy]
    learnable = [task for task in tasks if task.learnable]
    share = seconds / max(len(learnable), 1)
    journal = Journal(run.folder / folder.TRIALS, partial(with_traits, library=retriever.library))
    if not all(journal.fits(task) for task in learnable):
        run.warn("The tables are now read or split differently, so the stopped run's trials are made again.")
        journal.clear()
        (run.folder / folder.CHECKPOINTS).unlink(missing_ok=True)
    costs, finder = Costs(run, journal), Finder(run, retriever, strategy.rank)
    study = Study(run, profile, learnable, journal, costs, TrialRunner(run), share)
    study.admits = finder.steering.admits
    authors = strategy.authors(Workshop(run, learnable, costs, finder, share, study, strategy.refines))
    return study, Scheduler(study, authors, strategy.refines), finder
