"""Ask the skill base what suits a problem now. The ablations of retrieval differ only here."""

from __future__ import annotations

import random
from dataclasses import replace
from functools import cached_property

from prism.run.context import RunContext
from prism.trials.journal import Journal
from prism.validation.task import Task
from profilers.model import Profile
from profilers.vocabulary import CHALLENGES
from skills_kb import Hit, Retriever, Situation

# A challenge that a kept block already answers still counts, for less.
ADDRESSED_SEVERITY = 0.1


class Finder:
    def __init__(self, run: RunContext, retriever: Retriever, journal: Journal, profile: Profile) -> None:
        self.run = run
        self.retriever = retriever
        self.journal = journal
        self.profile = profile

    @cached_property
    def versions(self) -> dict[str, str]:
        return self.run.sandbox.versions()

    def addressed(self, task: Task) -> set[str]:
        base = self.journal.base(task.name)
        trials = [t for t in self.journal.of(task.name) if base and t.proposal.block in base.pipeline.blocks]
        return {t.proposal.challenge for t in trials if t.kept and t.proposal.challenge}

    def situation(self, task: Task) -> Situation:
        addressed = self.addressed(task)
        severities = {
            challenge.tag: ADDRESSED_SEVERITY if challenge.tag in addressed else challenge.severity
            for challenge in reversed(self.profile.challenges_for(task.name))
        }
        return Situation(
            task.target.task,
            task.metric.name,
            task.total_rows,
            task.X.shape[1],
            severities,
            CHALLENGES,
            self.versions,
        )

    def hits(self, task: Task, stage: str) -> list[Hit]:
        """Executable and prose-only skills, best first."""
        situation, strategy = self.situation(task), self.run.settings.strategy
        if strategy == "llm-no-skills" or (
            strategy == "fixed-portfolio" and stage not in ("model", "postprocess")
        ):
            return []
        if strategy == "no-profile":
            text = f"{task.target.task} of {task.name}. {self.run.description[:1000]}"
            found = [
                hit for hit in self.retriever.search(text, stage, limit=None) if situation.fits(hit.skill)
            ]
            return [Hit(hit.skill, 0.9 * 0.93**rank) for rank, hit in enumerate(found)]
        if strategy == "fixed-portfolio":
            situation = replace(situation, challenges={})
        hits = self.retriever.retrieve(stage, situation)
        if strategy == "random-skills":
            by_name = sorted(hits, key=lambda hit: hit.skill.name)
            shuffled = random.Random(f"{self.run.settings.seed} {stage}").sample(by_name, len(hits))
            hits = [hit._replace(score=ranked.score) for hit, ranked in zip(shuffled, hits, strict=True)]
        if self.retriever.notice:
            self.run.warn(self.retriever.notice)
        return hits
