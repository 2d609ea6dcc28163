"""The search: score a floor, write a first pipeline, then refine it one stage a round."""

from __future__ import annotations

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from prism.authors.base import Author, AuthorStopped, Brief, skill_block
from prism.authors.retrieval import Finder
from prism.authors.skills import SkillAuthor
from prism.data.dataset import Dataset
from prism.ensemble.greedy import Blend, blend
from prism.run.context import RunContext
from prism.trials.costs import Costs
from prism.trials.journal import Journal, Proposal, Trial, loss_of
from prism.trials.judge import Judge
from prism.trials.pipeline import STAGES, Pipeline
from prism.trials.runner import TrialRunner
from prism.validation.task import Task
from skills_kb import Retriever

MOST_REPAIRS = 2
# A model with this share of the base's loss is worth refining even if it is slower.
FAR_BETTER = 0.7


class Turn(NamedTuple):
    """Who writes what next. `stage` is None for a first pipeline."""

    target: str
    author: str
    stage: str | None


class Search:
    def __init__(
        self,
        run: RunContext,
        data: Dataset,
        tasks: list[Task],
        seconds: float,
        retriever: Retriever,
        journal: Journal,
    ) -> None:
        self.run = run
        self.journal = journal
        self.library = retriever.library
        self.tasks = {task.name: task for task in tasks if task.learnable}
        self.finder = Finder(run, retriever, journal, data.profile)
        self.costs = Costs(run, self.library, journal, retriever.record)
        self.runner = TrialRunner(run)
        self.retrievals: list[dict[str, Any]] = []
        self.cut_short = False
        self.blends: dict[str, Blend] = {}
        self.skill_author = SkillAuthor(run, self.costs, self.blends, seconds / max(len(self.tasks), 1))
        self.authors: dict[str, Author] = {}
        if not run.settings.strategy.startswith("llm-"):
            self.authors["skill"] = self.skill_author
        if run.llm:
            from prism.authors.llm.author import open_author

            self.authors["llm"] = open_author(run, tasks, self.finder)
        for task in self.tasks.values():
            self.update_blend(task)

    def update_blend(self, task: Task) -> None:
        if scored := self.journal.scored(task.name):
            self.blends[task.name] = blend(task, scored)

    @property
    def deadline(self) -> float:
        """When the search must end for the final fit to end in time."""
        clock = self.run.clock
        spans = [
            self.costs.final_span(self.tasks[name], mix.trials) * (1.6 if self.tasks[name].sampled else 1.1)
            for name, mix in self.blends.items()
        ]
        return clock.deadline - min(sum(spans) + 0.8 * len(spans), 0.6 * clock.budget)

    @property
    def spent(self) -> bool:
        """Whether every target has had the trials that `--trials` asked for."""
        limit = self.run.settings.trials
        return limit is not None and all(len(self.journal.of(name)) >= limit for name in self.tasks)

    def floor(self, task: Task) -> Proposal | None:
        """Gradient boosting on the columns as they are; scored first, so that all else can only add."""
        if "skill" not in self.authors:
            return None
        return Proposal(Pipeline((skill_block(self.library.get(task.floor)),)), "floor")

    def study(self) -> None:
        for author in list(self.authors.values()):
            try:
                self.finder.profile = author.study(self.finder.profile)
            except AuthorStopped as stop:
                self.retire(author, stop)
        for task in self.tasks.values():
            for challenge in self.finder.profile.challenges_for(task.name):
                task.ctx["challenges"].setdefault(challenge.tag, list(challenge.columns))

    def retire(self, author: Author, stop: AuthorStopped) -> None:
        self.authors.pop(author.name, None)
        if stop.failed:
            self.run.llm_failure = str(stop)
            self.run.warn(f"The LLM failed, so the run finished without it: {stop}")
        else:
            self.run.note(f"The LLM stopped early: {stop}")

    def brief(self, target: str, stage: str | None) -> Brief:
        task, trials = self.tasks[target], self.journal.of(target)
        hits = [hit for each in ([stage] if stage else STAGES) for hit in self.finder.hits(task, each)]
        base = self.journal.base(target)
        return Brief(task, self.finder.profile, stage, base, trials, hits, ablation(trials), self.deadline)

    def solved(self, target: str) -> bool:
        task, mix = self.tasks[target], self.blends.get(target)
        if mix is None or not task.metric.higher_is_better or self.run.settings.trials:
            return False
        return task.score(mix.predictions) > 0.99995 and task.loss(mix.predictions) < 0.002

    def write(self, turn: Turn) -> list[Proposal]:
        if (author := self.authors.get(turn.author)) is None:
            return []
        try:
            return author.propose(self.brief(turn.target, turn.stage))
        except AuthorStopped as stop:
            self.retire(author, stop)
            return []

    def try_all(self, turn: Turn, proposals: list[Proposal], number: int) -> None:
        """Run a round's trials; repair a failed block a bounded number of times."""
        for repairs in range(MOST_REPAIRS + 1):
            failed = [t for t in self.run_round(self.tasks[turn.target], proposals, number) if t.failed]
            author = self.authors.get(turn.author)
            if not author or repairs == MOST_REPAIRS or time.monotonic() >= self.deadline:
                return
            try:
                repaired = [author.repair(self.brief(turn.target, turn.stage), trial) for trial in failed]
            except AuthorStopped as stop:
                self.retire(author, stop)
                return
            if not (proposals := [proposal for proposal in repaired if proposal]):
                return

    def run_round(self, task: Task, proposals: list[Proposal], number: int) -> list[Trial]:
        """Trials run side by side against the same base, and enter the journal in the order proposed."""
        unique = {p.pipeline.key: p for p in proposals if not self.journal.find(task.name, p.pipeline)}
        limit = self.run.settings.trials
        fresh = list(unique.values())[: limit and max(0, limit - len(self.journal.of(task.name)))]
        if not fresh:
            return []
        base = self.journal.base(task.name)
        judge = Judge(task, base, self.blends[task.name].predictions) if base else None
        deadline = self.deadline
        pool = ThreadPoolExecutor(len(fresh), thread_name_prefix="trial")
        try:
            futures = [pool.submit(self.attempt, task, p, judge, deadline) for p in fresh]
            wait(futures)
        finally:
            pool.shutdown(wait=False)
        trials = [future.result() for future in futures]
        if any(trial.status == "timeout" for trial in trials):
            self.cut_short |= time.monotonic() >= deadline or not self.costs.measures
        winner = min((t for t in trials if t.kept and self.nimble(task, t)), key=loss_of, default=None)
        trials = [self.journal.add(replace(t, kept=t is winner, round=number)) for t in trials]
        for trial in trials:
            self.run.progress(describe(task, trial, len(self.tasks) > 1))
        self.update_blend(task)
        return trials

    def attempt(self, task: Task, proposal: Proposal, judge: Judge | None, deadline: float) -> Trial:
        if earlier := self.journal.held(task.name, proposal.pipeline):
            return earlier
        budget = self.run.clock.budget
        limit = budget if judge is None else budget / 3
        if judge and self.costs.measures:
            limit = min(limit, max(budget / 10, 3 + 5 * self.costs.fold_seconds(task, proposal.pipeline)))
        # One backtest says too little about a forecaster to drop it.
        forecaster = proposal.block and proposal.block.params.get("forecaster")
        racing = judge and proposal.action != "first" and not forecaster
        trial = self.runner.trial(
            task,
            proposal,
            fold_limit=limit,
            deadline=deadline,
            base=judge.base if judge else None,
            hopeless=partial(judge.hopeless, proposal) if judge and racing else None,
        )
        trial = replace(trial, finished_at=self.run.clock.elapsed)
        trial = (
            judge.assess(trial) if judge else replace(trial, kept=not trial.failed, helped=not trial.failed)
        )
        if not trial.failed:
            self.journal.hold(trial)
        return trial

    def nimble(self, task: Task, trial: Trial) -> bool:
        """Whether to refine from this trial. A slow model would slow every later trial; it stays in the
        ensemble either way."""
        base = self.journal.base(task.name)
        if base is None or trial.proposal.stage != "model" or trial.proposal.author == "llm":
            return True
        before = self.costs.trial_seconds(task, base.pipeline)
        after = self.costs.trial_seconds(task, trial.pipeline)
        if self.costs.measures:
            after = before * trial.fold_seconds / self.costs.fold_seconds(task, base.pipeline)
        far_better = loss_of(trial) < FAR_BETTER * loss_of(base)
        return after < max(1.5 * before, self.skill_author.seconds / (15 if far_better else 60))


def ablation(trials: list[Trial]) -> dict[str, float]:
    """For each stage, the share of the loss that its blocks remove, from trials with and without them."""
    shares: dict[str, float] = defaultdict(float)
    for trial in trials:
        if not trial.gain or trial.loss is None:
            continue
        share = abs(trial.gain) / (trial.loss + max(trial.gain, 0.0) or 1.0)
        proposal = trial.proposal
        if proposal.action == "first" and trial.kept and trial.gain > 0:
            stages = {block.stage for block in proposal.pipeline.blocks if block.stage != "model"}
            for stage in stages:
                shares[stage] += share / len(stages)
        elif proposal.action == "add" and trial.helped and trial.gain > 0:
            shares[proposal.stage or ""] += share
        elif proposal.action == "remove" and trial.gain < 0:
            shares[proposal.stage or ""] = max(shares[proposal.stage or ""], share)
    return dict(shares)


def describe(task: Task, trial: Trial, name_target: bool) -> str:
    proposal = trial.proposal
    what = f"{proposal.stage or proposal.action}: {proposal.label}"
    why = f" (for {proposal.challenge})" if proposal.challenge else ""
    if trial.score is not None:
        result = f"{task.metric.label} {trial.score:.4g}" + (", kept" if trial.kept else "")
    elif trial.failed:
        result = f"failed ({trial.status}): {trial.error.strip().rpartition(chr(10))[2][:120]}"
    else:
        result = f"dropped after {trial.folds} of {len(task.folds)} folds"
    return f"{task.name + ' ' if name_target else ''}#{trial.id} {what}{why}: {result}"
