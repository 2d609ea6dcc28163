"""The study: it runs the trials that authors propose, and keeps what they showed."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from queue import Empty, SimpleQueue

from prism.authors.base import Turn, View
from prism.ensemble.members import Ensemble, blend
from prism.report.terminal import trial_line
from prism.run.context import RunContext
from prism.trials.costs import Costs
from prism.trials.journal import Journal, Proposal, Trial, loss_of
from prism.trials.judge import Judge
from prism.trials.pipeline import Pipeline
from prism.trials.runner import FoldCount, TrialRunner
from prism.validation.task import Task
from profilers.model import Profile
from skills_kb import Hit

# A trial's thread only waits for its folds, so this is no limit on the work.
MOST_RUNNING = 64
# A final fit is planned with this margin; more if the search ran on a sample, as its time is extrapolated.
FIT_MARGIN, SAMPLED_FIT_MARGIN = 1.1, 1.6
# The check on sealed rows fits about two ensembles more, on fewer rows.
SEALED_FIT_MARGIN = 2.2
# For this long, overtaken trials are ended again and again, since one may have been between two folds.
GRACE_SECONDS = 0.5


@dataclass(eq=False)
class Running:
    """A trial that has been started and has not entered the journal."""

    target: str
    round: int
    proposal: Proposal
    deadline: float
    count: FoldCount
    future: Future[Trial] = field(init=False)
    overtaken: bool = False


class Study:
    """The journal of trials and the best ensemble of each target so far, under one budget and one policy.

    `start` begins trials and `collect` enters those that have ended. `seconds` is each target's share of
    the budget, and `observers` are told of each trial that enters.
    """

    def __init__(
        self,
        run: RunContext,
        profile: Profile,
        tasks: Sequence[Task],
        journal: Journal,
        costs: Costs,
        runner: TrialRunner,
        seconds: float,
    ) -> None:
        self.run, self.budget, self.policy = run, run.budget, run.policy
        self.profile = profile
        self.tasks = {task.name: task for task in tasks}
        self.journal, self.costs, self.runner, self.seconds = journal, costs, runner, seconds
        self.observers: list[Callable[[Trial], None]] = []
        self.admits: Callable[[Pipeline], bool] = lambda pipeline: True
        self.ensembles: dict[str, Ensemble] = {}
        self.running: list[Running] = []
        self.cut_short = False
        self.pool = ThreadPoolExecutor(MOST_RUNNING, thread_name_prefix="trial")
        self.events: SimpleQueue[object] = SimpleQueue()
        for target in self.tasks:
            self.reblend(target)

    def view(self, target: str, turns: Sequence[Turn] = (), hits: Sequence[Hit] = ()) -> View:
        return View(
            task=self.tasks[target],
            profile=self.profile,
            trials=self.journal.of(target),
            base=self.journal.base(target),
            ensemble=self.ensembles.get(target),
            running=[each.proposal for each in self.running if each.target == target],
            turns=[turn for turn in turns if turn.target == target],
            hits=list(hits),
            deadline=self.deadline,
        )

    def adopt(self, profile: Profile) -> None:
        """Take a profile that has gained challenges, and show them to the blocks."""
        self.profile = profile
        for name, task in self.tasks.items():
            found = {c.tag: list(c.columns) for c in profile.challenges_for(name)} | task.ctx["challenges"]
            if found != task.ctx["challenges"]:
                self.tasks[name] = replace(task, ctx={**task.ctx, "challenges": found})

    @property
    def deadline(self) -> float:
        """When the search must end for the final fit to end in time."""
        return self.budget.search_deadline(
            [
                self.costs.final_span(ensemble.task, ensemble.among(self.journal.trials))
                * (SAMPLED_FIT_MARGIN if ensemble.task.sampled else FIT_MARGIN)
                * (SEALED_FIT_MARGIN if ensemble.task.split.sealed else 1)
                for ensemble in self.ensembles.values()
            ],
            bags=all(task.shape == "table" and not task.sampled for task in self.tasks.values()),
        )

    def trials_left(self, target: str) -> int | None:
        """Of those that `--trials` asked for."""
        limit = self.run.settings.trials
        return None if limit is None else max(0, limit - len(self.journal.of(target)))

    def solved(self, target: str) -> bool:
        task, ensemble = self.tasks[target], self.ensembles.get(target)
        if not ensemble or ensemble.predictions is None or not task.metric.higher_is_better:
            return False
        return (
            not self.budget.planned
            and task.score(ensemble.predictions) > self.policy.solved_score
            and task.loss(ensemble.predictions) < self.policy.solved_loss
        )

    def has_time(self) -> bool:
        """Whether another turn can be taken. If not, and trials were still wanted, the run was cut short."""
        if self.budget.has_turn(self.deadline):
            return True
        self.cut_short = any(self.trials_left(target) != 0 for target in self.tasks)
        return False

    def start(self, target: str, proposal: Proposal, round: int) -> None:
        """Begin a trial against the base as it is now, unless it is not new or `--trials` allows no more."""
        view = self.view(target)
        known = {each.pipeline.key for each in (*(t.proposal for t in view.trials), *view.running)}
        if proposal.pipeline.key in known or self.trials_left(target) == len(view.running):
            return
        if not (self.admits(proposal.pipeline) and self.run.pretrained.ready(proposal.pipeline.pretrained)):
            return
        judge = None
        if view.base and view.ensemble and view.ensemble.predictions is not None:
            judge = Judge(view.task, view.base, view.ensemble.predictions, self.policy)
        running = Running(target, round, proposal, view.deadline, FoldCount(len(view.task.folds), self.wake))
        limit = self.budget.fold_limit(
            self.costs.fold_seconds(view.task, proposal.pipeline) if judge else None
        )
        running.future = self.pool.submit(self.attempt, running, judge, limit, self.prunable(view, proposal))
        running.future.add_done_callback(self.events.put)
        self.running.append(running)

    def prunable(self, view: View, proposal: Proposal) -> bool:
        """Whether its first folds may end its trial. One backtest says too little about a forecaster."""
        if proposal.action == "first" or (proposal.block and proposal.block.forecaster):
            return False
        name = proposal.pipeline.model.name
        if view.task.shape != "table" or any(trial.pipeline.model.name == name for trial in view.trials):
            return True
        seconds = self.costs.next_seconds(view.task, proposal.pipeline)
        return seconds >= self.policy.unpruned_seconds(self.seconds)

    def attempt(self, running: Running, judge: Judge | None, fold_limit: float, prunable: bool) -> Trial:
        task, proposal = self.tasks[running.target], running.proposal
        if earlier := self.journal.held(task.name, proposal.pipeline):
            return earlier
        trial = self.runner.trial(
            task,
            proposal,
            fold_limit=fold_limit,
            deadline=running.deadline,
            base=judge.base if judge else None,
            judge=judge if prunable else None,
            count=running.count,
        )
        if running.overtaken and trial.status == "cancelled":
            trial = replace(trial, status="timeout", error="The time was needed for the final fit.")
        trial = replace(trial, finished_at=self.budget.elapsed)
        trial = (
            judge.assess(trial) if judge else replace(trial, kept=not trial.failed, helped=not trial.failed)
        )
        if not trial.failed:
            self.journal.hold(trial)
        return trial

    def has_idle_worker(self) -> bool:
        """Whether more trials should start before the running ones end. Never while a whole pipeline runs,
        since it is likely to become the base."""
        wanted = sum(each.count.slots_wanted for each in self.running)
        return wanted < self.run.sandbox.slots and all(each.proposal.changed for each in self.running)

    def collect(self, enough: Callable[[list[Trial]], bool] = lambda entered: False) -> list[Trial]:
        """Enter trials as they end, until none is running or `enough` says so of those entered.

        Under `--trials` they all enter together, in the order proposed, so that timing decides nothing.
        """
        entered: list[Trial] = []
        while True:
            ended = [each for each in self.running if each.future.done()]
            if len(ended) == len(self.running) or not self.budget.planned:
                entered += self.enter(ended)
            if not self.running or (not self.budget.planned and enough(entered)):
                return entered
            self.await_event()

    def last_call(self) -> float | None:
        """A trial keeps the deadline that it began with. If a slower pipeline has taken the lead since, this
        is the earlier moment at which it must end for that pipeline to be fitted on all rows."""
        if len(self.ensembles) < len(self.tasks):
            return None
        leading = sum(
            self.costs.final_seconds(ensemble.task, trial)
            for ensemble in self.ensembles.values()
            for trial in ensemble.among(self.journal.trials)[:1]
        )
        moment = self.budget.last_call(FIT_MARGIN * leading)
        helps = max(self.deadline, time.monotonic() - GRACE_SECONDS) <= moment
        return moment if helps and any(moment < each.deadline for each in self.running) else None

    def await_event(self) -> None:
        if (last_call := self.last_call()) is None:
            self.events.get()
        elif (left := last_call - time.monotonic()) > 0:
            self.wait(left)
        else:
            for running in self.running:
                running.overtaken = True
            self.run.sandbox.cancel()
            self.wait(GRACE_SECONDS / 5)

    def wake(self) -> None:
        """End a wait, since a slot may be free or an author may be ready. Any thread may call this."""
        self.events.put(None)

    def wait(self, seconds: float) -> None:
        with suppress(Empty):
            self.events.get(timeout=seconds)

    def enter(self, ended: Sequence[Running]) -> list[Trial]:
        """Of the trials that beat the base, the best becomes the new base."""
        entered = []
        for target in dict.fromkeys(each.target for each in ended):
            own = {each: each.future.result() for each in ended if each.target == target}
            winner = min(filter(self.replaces_base, own.values()), key=loss_of, default=None)
            for running, trial in own.items():
                late = time.monotonic() >= running.deadline or running.overtaken or self.budget.planned
                self.cut_short |= trial.status == "timeout" and late
                trial = self.journal.add(replace(trial, kept=trial is winner, round=running.round))
                self.running.remove(running)
                entered.append(trial)
                self.run.progress(trial_line(self.tasks[target], trial, len(self.tasks) > 1))
            if any(trial.status == "scored" for trial in own.values()):
                self.reblend(target)
        for trial in entered:
            for observe in self.observers:
                observe(trial)
        return entered

    def replaces_base(self, trial: Trial) -> bool:
        """Whether to refine from this trial. A slow model would slow every later trial; it stays in the
        ensemble either way."""
        task, base, policy = self.tasks[trial.target], self.journal.base(trial.target), self.policy
        if not trial.kept or base is None:
            return trial.kept
        if trial.parent != base.id and loss_of(trial) >= loss_of(base):
            return False  # It beat the base that it started from, but another trial has done better since.
        if (
            self.costs.measures
            and trial.feature_seconds - base.feature_seconds > policy.slow_features * self.seconds
        ):
            return False  # Every member of the ensemble would have to make them again.
        if task.sampled and trial.proposal.stage == "features":
            return self.priced_loss(trial) < self.priced_loss(base)
        if trial.proposal.stage != "model" or trial.pipeline.model.traits.cost is None:
            return True
        before = self.costs.trial_seconds(task, base.pipeline)
        after = self.costs.trial_seconds(task, trial.pipeline)
        if self.costs.measures:
            after = trial.fold_seconds * self.costs.waves(task)
        far_better = loss_of(trial) < policy.far_better * loss_of(base)
        share = policy.far_better_share if far_better else policy.slow_share
        return after < max(policy.slower * before, share * self.seconds)

    def priced_loss(self, trial: Trial) -> float:
        """Its loss, raised for the share of the budget that its fit on all rows would take."""
        share = min(1.0, self.costs.final_seconds(self.tasks[trial.target], trial) / self.seconds)
        return loss_of(trial) * (1 + self.policy.final_fit_price * share)

    def reblend(self, target: str) -> None:
        if scored := self.journal.scored(target):
            self.ensembles[target] = blend(self.tasks[target], scored)

    def halt(self) -> None:
        """End the running trials; they do not enter the journal."""
        self.runner.halt()
        self.pool.shutdown(wait=False)
        self.running.clear()
