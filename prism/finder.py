"""Ask the skill base what suits a problem now. The ablations of retrieval differ only here."""

from __future__ import annotations

import random
from dataclasses import replace
from functools import cached_property

from prism.context import RunContext
from prism.journal import Journal
from prism.problem import Problem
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

    def addressed(self, problem: Problem) -> set[str]:
        base = self.journal.base(problem.name)
        trials = [
            t for t in self.journal.of(problem.name) if base and t.proposal.block in base.pipeline.blocks
        ]
        return {t.proposal.challenge for t in trials if t.kept and t.proposal.challenge}

    def situation(self, problem: Problem) -> Situation:
        addressed = self.addressed(problem)
        severities = {
            challenge.tag: ADDRESSED_SEVERITY if challenge.tag in addressed else challenge.severity
            for challenge in reversed(self.profile.challenges_for(problem.name))
        }
        return Situation(
            problem.target.task,
            problem.metric.name,
            problem.total_rows,
            problem.X.shape[1],
            severities,
            CHALLENGES,
            self.versions,
        )

    def hits(self, problem: Problem, stage: str) -> list[Hit]:
        """Executable and prose-only skills, best first."""
        situation, strategy = self.situation(problem), self.run.settings.strategy
        if strategy == "llm-no-skills" or (
            strategy == "fixed-portfolio" and stage not in ("model", "postprocess")
        ):
            return []
        if strategy == "no-profile":
            text = f"{problem.target.task} of {problem.name}. {self.run.description[:1000]}"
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
