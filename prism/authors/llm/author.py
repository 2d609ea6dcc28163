"""The author that has an LLM profile the task, look up skills, and write and repair blocks."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from prism.authors.base import AuthorStopped, Brief
from prism.authors.llm import drafts, profiling
from prism.authors.llm.facts import Facts, best, history
from prism.authors.retrieval import Finder
from prism.llm.client import CALL_SECONDS, REPLY_TOKENS, Client, read_log
from prism.llm.conversation import Unusable, converse
from prism.llm.errors import Exhausted, LLMError, OutOfTime, Refused
from prism.llm.reply import Usage
from prism.llm.shelf import Shelf
from prism.llm.templates import render
from prism.run.context import RunContext
from prism.run.files import write_text
from prism.run.folder import EXCHANGES, STATE
from prism.run.settings import Settings
from prism.trials.journal import Proposal, Trial
from prism.trials.pipeline import Block, Pipeline
from prism.validation.task import Task
from profilers.model import Profile

T = TypeVar("T")
READINGS = Path(STATE, "llm-profile.json")
STUDIED_TARGETS = 3
MOST_MISSES = 3
# Shares of the budget, so that a slow model leaves time for the trials.
STUDY_SHARE, STEP_SHARE = 0.2, 0.5
OPENED, LISTED = 4, 12


def connect(settings: Settings, folder: Path, deadline: float) -> Client:
    """The run's client, checked. What a resumed run has already spent counts against its cap."""
    log, trial_log = folder / EXCHANGES, folder / STATE / EXCHANGES
    client = Client(
        str(settings.model),
        deadline=deadline,
        token_cap=settings.token_cap,
        log=trial_log,
        reply_tokens=settings.reply_tokens or REPLY_TOKENS,
        reasoning_effort=settings.reasoning_effort,
        # A local model may be slow, and whoever runs one gives it a larger budget.
        call_seconds=max(CALL_SECONDS, settings.seconds / 3),
    )
    # Logged apart until the check has passed, so that a wrong key leaves the folder as it was.
    try:
        client.check(min(20.0, settings.seconds / 10))
        exchanges = [*(read_log(log) if settings.resume else ()), *read_log(trial_log)]
    finally:
        trial_log.unlink(missing_ok=True)
    write_text(log, "".join(f"{json.dumps(exchange)}\n" for exchange in exchanges))
    client.log, client.usage = log, sum((Usage(**exchange["usage"]) for exchange in exchanges), Usage())
    return client


def open_author(run: RunContext, tasks: Sequence[Task], finder: Finder) -> LLMAuthor:
    run.require_isolation("Code written by an LLM")
    return LLMAuthor(run, [task for task in tasks if task.learnable], finder)


class LLMAuthor:
    name = "llm"

    def __init__(self, run: RunContext, tasks: Sequence[Task], finder: Finder) -> None:
        self.run = run
        self.tasks = tasks
        self.finder = finder
        self.facts = Facts(run, finder.versions)
        self.misses = 0

    def study(self, profile: Profile) -> Profile:
        readings = profiling.load_readings(self.run.folder / READINGS)
        deadline = time.monotonic() + STUDY_SHARE * self.run.clock.budget
        for task in self.tasks[:STUDIED_TARGETS]:
            if task.name not in readings:
                try:
                    values = {"claimable": profiling.claimable(task, profile)}
                    readings[task.name] = self.ask(
                        "profile", task, profile, values, profiling.reading_in, deadline
                    )
                except (Unusable, Refused, OutOfTime) as fault:
                    self.run.note(f"The LLM added nothing to the profile: {fault}.")
                    continue
                except LLMError as error:
                    raise self.stopped(error) from None
                profiling.save_readings(self.run.folder / READINGS, readings)
            profile = profiling.adopt(readings[task.name], task, profile, self.facts)
        return profile

    def propose(self, brief: Brief) -> list[Proposal]:
        values: dict[str, Any]
        if brief.stage is None:
            values = {"best": best(brief), "stage": None, "most": drafts.MOST_BLOCKS}
            proposal = self.write("first", brief, values, partial(self.first, brief))
            return [proposal] if proposal else []
        kind = "postprocess" if brief.stage == "postprocess" else "improve"
        values = {"best": best(brief), "trials": history(brief), "stage": brief.stage}
        proposal = self.write(kind, brief, values, partial(self.improvement, brief))
        return [proposal, *ablations(brief)] if proposal else []

    def repair(self, brief: Brief, trial: Trial) -> Proposal | None:
        proposal, blocks = trial.proposal, trial.pipeline.blocks
        if proposal.action == "remove" or trial.status == "cancelled":
            return None
        raised = next((block for block in blocks if block.name == trial.failed_block), None)
        # The other blocks worked until the new one came, so it is at fault even if another raised.
        broken = proposal.block or raised or trial.pipeline.model

        def repaired(text: str) -> Proposal:
            block = drafts.redraft(broken, drafts.sources_in(text)[-1])
            if block.source == broken.source:
                raise Unusable("the block is unchanged")
            pipeline = trial.pipeline.with_block(block)
            return replace(proposal, pipeline=pipeline, block=block if proposal.block else None)

        values = {
            "names": [block.name for block in blocks],
            "block": broken,
            "raised": raised if raised != broken else None,
            "earlier": [] if self.facts.terse else blocks[: blocks.index(broken)],
            "error": self.facts.error(brief.task, trial),
        }
        return self.write("repair", brief, values, repaired)

    def first(self, brief: Brief, text: str) -> Proposal:
        pipeline = Pipeline()
        for source in drafts.sources_in(text):
            pipeline = pipeline.with_block(self.draft(brief, source, pipeline))
        if len(pipeline.blocks) > 2 * drafts.MOST_BLOCKS:
            raise Unusable("it has too many blocks")
        if not pipeline.at("model"):
            if brief.base is None:
                raise Unusable("it has no model block")
            pipeline = pipeline.with_block(drafts.renamed(brief.pipeline.model, pipeline.blocks))
        reasons = " ".join(drafts.rationale(block) for block in pipeline.blocks if block.author == self.name)
        return Proposal(pipeline, "first", author=self.name, rationale=reasons.strip())

    def improvement(self, brief: Brief, text: str) -> Proposal:
        block = self.draft(brief, drafts.sources_in(text)[-1], brief.pipeline)
        pipeline = brief.pipeline.with_block(block)
        challenge = next((hit.challenge for hit in brief.hits if hit.skill.name in block.skills), None)
        return Proposal(pipeline, "add", block, challenge, self.name, drafts.rationale(block))

    def draft(self, brief: Brief, source: str, pipeline: Pipeline) -> Block:
        shown = () if self.run.settings.strategy == "llm-no-skills" else self.finder.retriever.library.skills
        skills = {skill.name for skill in shown}
        block = drafts.draft(source, brief.task.target.task, brief.stage, skills)
        return drafts.renamed(block, [other for other in pipeline.blocks if other.stage != block.stage])

    def write(
        self, kind: str, brief: Brief, values: dict[str, Any], read: Callable[[str], Proposal]
    ) -> Proposal | None:
        """None after an answer of no use; several in a row stop the author."""
        deadline = min(brief.deadline, time.monotonic() + STEP_SHARE * self.run.clock.budget)
        shelved = None if kind == "repair" else brief
        try:
            proposal = self.ask(kind, brief.task, brief.profile, values, read, deadline, shelved)
        except (Unusable, Refused) as fault:
            self.misses += 1
            if self.misses >= MOST_MISSES:
                reason = f"{self.misses} answers in a row were of no use (the last: {fault})"
                raise AuthorStopped(reason, failed=True) from None
            self.run.progress(f"The LLM's answer was of no use: {fault}")
            return None
        except LLMError as error:
            raise self.stopped(error, early=deadline < brief.deadline) from None
        self.misses = 0
        return proposal

    def ask(
        self,
        kind: str,
        task: Task,
        profile: Profile,
        values: dict[str, Any],
        read: Callable[[str], T],
        deadline: float,
        brief: Brief | None = None,
    ) -> T:
        """A refused prompt may be too long for the model, so it and all later ones are then cut down."""
        self.run.progress(
            f"Asking {self.run.llm.model}: {kind} {values['stage'] if kind == 'improve' else ''}".strip()
        )
        while True:
            shelf = self.shelf(brief) if brief else None
            prompt = render(kind, task=self.facts.task(task, profile), shelf=shelf, **values)
            try:
                return converse(self.run.llm, prompt, read, purpose=kind, deadline=deadline, shelf=shelf)
            except Refused:
                if self.facts.terse:
                    raise
                self.facts.terse = True

    def shelf(self, brief: Brief) -> Shelf | None:
        """The best hits in full and the next by name. Those that were tried already come last."""
        if self.run.settings.strategy == "llm-no-skills":
            return None
        used = {name for trial in brief.trials for block in trial.pipeline.blocks for name in block.skills}
        stages = drafts.stages_for(brief.task.target.task, brief.stage)
        hits = [hit for hit in brief.hits if hit.skill.stage in stages]
        hits.sort(key=lambda hit: (brief.stage is not None and hit.skill.name in used, -hit.score))
        skills = [hit.skill for hit in hits]
        # A first pipeline needs a model, so the best one leads whatever its rank.
        models = [skill for skill in skills if skill.stage == "model"][:1]
        skills = list(dict.fromkeys([*models, *skills]))
        opened = 1 if self.facts.terse else OPENED
        situation = self.finder.situation(brief.task)
        return Shelf(self.finder.retriever, situation, skills[:opened], skills[opened : opened + LISTED])

    def stopped(self, error: LLMError, early: bool = False) -> AuthorStopped:
        """Using up the time or the tokens is no failure, provided that a block of the model's has run."""
        ran = any(t.proposal.author == self.name and not t.failed for t in self.finder.journal.trials)
        too_slow = early and isinstance(error, OutOfTime)
        return AuthorStopped(str(error), failed=too_slow or not (ran and isinstance(error, Exhausted)))


def ablations(brief: Brief) -> list[Proposal]:
    """The stage's blocks that came with the model's first pipeline, and so were never measured alone."""
    measured = {trial.proposal.block.key for trial in brief.trials if trial.proposal.block}
    return [
        Proposal(brief.pipeline.without(block), "remove", block, author="llm")
        for block in brief.pipeline.at(brief.stage or "")
        if block.author == "llm" and block.stage != "model" and block.key not in measured
    ]
