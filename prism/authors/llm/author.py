"""The author that has an LLM profile the task, look up skills, and write and repair blocks."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from prism.authors.base import Author, AuthorStopped, Offer, View, Workshop
from prism.authors.llm import drafts, profiling, stages
from prism.authors.llm.facts import Facts, best, history
from prism.llm.client import CALL_SECONDS, REPLY_TOKENS, Client, read_log
from prism.llm.conversation import Unusable, converse
from prism.llm.errors import Exhausted, LLMError, OutOfTime, Refused
from prism.llm.reply import Usage
from prism.llm.shelf import Shelf
from prism.llm.templates import render
from prism.run.folder import EXCHANGES, STATE
from prism.run.settings import Settings
from prism.trials.journal import Proposal, Trial
from prism.trials.pipeline import Block, Pipeline
from prism.validation.task import Task
from profilers.model import Profile
from skills_kb.files import write_text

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


class LLMAuthor(Author):
    """It reads the task's description, writes a first pipeline, and then improves one stage each turn."""

    name = "llm"
    slow = True

    def __init__(self, workshop: Workshop) -> None:
        workshop.run.require_isolation("Code written by an LLM")
        self.run, self.tasks, self.finder = workshop.run, workshop.tasks, workshop.finder
        self.facts = Facts(self.run, self.finder.versions)
        self.misses = 0
        self.has_run = False

    def observe(self, trial: Trial) -> None:
        self.has_run |= trial.proposal.author == self.name and not trial.failed

    def close(self, solved: bool) -> None:
        if not (self.has_run or solved):
            self.run.llm_failure = "none of its blocks ran"
            self.run.warn("The LLM added nothing: none of its blocks ran. llm.jsonl has the exchanges.")

    def enrich(self, profile: Profile) -> Profile:
        readings = profiling.load_readings(self.run.folder / READINGS)
        deadline = self.run.budget.share(STUDY_SHARE)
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

    def first(self, view: View) -> Offer | None:
        """With nothing scored to refine, it has several attempts."""
        if len(view.turns_of(self)) >= (1 if view.base else stages.PATIENCE):
            return None
        values = {"best": best(view), "stage": None, "most": drafts.MOST_BLOCKS}
        proposal = self.write("first", view, values, partial(self.whole_pipeline, view))
        return Offer(None, [proposal] if proposal else [])

    def refine(self, view: View) -> Offer | None:
        stage = stages.next_stage(view, view.turns_of(self))
        return Offer(stage, self.improve("improve", view.at(stage))) if stage else None

    def postprocess(self, view: View) -> list[Proposal]:
        return self.improve("postprocess", view)

    def improve(self, kind: str, view: View) -> list[Proposal]:
        values = {"best": best(view), "trials": history(view), "stage": view.stage}
        proposal = self.write(kind, view, values, partial(self.improvement, view))
        return [proposal, *ablations(view)] if proposal else []

    def repair(self, view: View, trial: Trial) -> Proposal | None:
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
            "error": self.facts.error(view.task, trial),
        }
        return self.write("repair", view, values, repaired)

    def whole_pipeline(self, view: View, text: str) -> Proposal:
        pipeline = Pipeline()
        for source in drafts.sources_in(text):
            pipeline = pipeline.with_block(self.draft(view, source, pipeline))
        if len(pipeline.blocks) > 2 * drafts.MOST_BLOCKS:
            raise Unusable("it has too many blocks")
        if not pipeline.at("model"):
            if view.base is None:
                raise Unusable("it has no model block")
            pipeline = pipeline.with_block(drafts.renamed(view.pipeline.model, pipeline.blocks))
        reasons = " ".join(drafts.rationale(block) for block in pipeline.blocks if block.author == self.name)
        return Proposal(pipeline, "first", author=self.name, rationale=reasons.strip())

    def improvement(self, view: View, text: str) -> Proposal:
        block = self.draft(view, drafts.sources_in(text)[-1], view.pipeline)
        pipeline = view.pipeline.with_block(block)
        challenge = next((hit.challenge for hit in view.hits if hit.skill.name in block.skills), None)
        return Proposal(pipeline, "add", block, challenge, self.name, drafts.rationale(block))

    def draft(self, view: View, source: str, pipeline: Pipeline) -> Block:
        skills = {skill.name for skill in self.finder.library.skills if self.finder.rank}
        block = drafts.draft(source, view.task.target.task, view.stage, skills)
        return drafts.renamed(block, [other for other in pipeline.blocks if other.stage != block.stage])

    def write(
        self, kind: str, view: View, values: dict[str, Any], read: Callable[[str], Proposal]
    ) -> Proposal | None:
        """None after an answer of no use; several in a row stop the author."""
        deadline = min(view.deadline, self.run.budget.share(STEP_SHARE))
        shelved = None if kind == "repair" else view
        try:
            proposal = self.ask(kind, view.task, view.profile, values, read, deadline, shelved)
        except (Unusable, Refused) as fault:
            self.misses += 1
            if self.misses >= MOST_MISSES:
                reason = f"{self.misses} answers in a row were of no use (the last: {fault})"
                raise self.failed(reason) from None
            self.run.progress(f"The LLM's answer was of no use: {fault}")
            return None
        except LLMError as error:
            raise self.stopped(error, early=deadline < view.deadline) from None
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
        view: View | None = None,
    ) -> T:
        """A refused prompt may be too long for the model, so it and all later ones are then cut down."""
        self.run.progress(
            f"Asking {self.run.llm.model}: {kind} {values['stage'] if kind == 'improve' else ''}".strip()
        )
        while True:
            shelf = self.shelf(view) if view else None
            prompt = render(kind, task=self.facts.task(task, profile), shelf=shelf, **values)
            try:
                return converse(self.run.llm, prompt, read, purpose=kind, deadline=deadline, shelf=shelf)
            except Refused:
                if self.facts.terse:
                    raise
                self.facts.terse = True

    def shelf(self, view: View) -> Shelf | None:
        """The best hits in full and the next by name. Those that were tried already come last."""
        if self.finder.rank is None:
            return None
        used = {name for trial in view.trials for block in trial.pipeline.blocks for name in block.skills}
        wanted = drafts.stages_for(view.task.target.task, view.stage)
        hits = [hit for hit in view.hits if hit.skill.stage in wanted]
        hits.sort(key=lambda hit: (view.stage is not None and hit.skill.name in used, -hit.score))
        skills = [hit.skill for hit in hits]
        # A first pipeline needs a model, so the best one leads whatever its rank.
        models = [skill for skill in skills if skill.stage == "model"][:1]
        skills = list(dict.fromkeys([*models, *skills]))
        opened = 1 if self.facts.terse else OPENED
        situation = self.finder.situation(view.task, view.profile, view.trials)
        return Shelf(self.finder.retriever, situation, skills[:opened], skills[opened : opened + LISTED])

    def stopped(self, error: LLMError, early: bool = False) -> AuthorStopped:
        """Using up the time or the tokens is no failure, provided that a block of the model's has run."""
        too_slow = early and isinstance(error, OutOfTime)
        if too_slow or not (self.has_run and isinstance(error, Exhausted)):
            return self.failed(str(error))
        self.run.note(f"The LLM stopped early: {error}")
        return AuthorStopped()

    def failed(self, reason: str) -> AuthorStopped:
        self.run.llm_failure = reason
        self.run.warn(f"The LLM failed, so the run finished without it: {reason}")
        return AuthorStopped()


def ablations(view: View) -> list[Proposal]:
    """The stage's blocks that came with the model's first pipeline, and so were never measured alone."""
    measured = {trial.proposal.block.key for trial in view.trials if trial.proposal.block}
    return [
        Proposal(view.pipeline.without(block), "remove", block, author="llm")
        for block in view.pipeline.at(view.stage or "")
        if block.author == "llm" and block.stage != "model" and block.key not in measured
    ]
