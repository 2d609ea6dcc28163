"""The graph's nodes. Each takes the state and returns what it changed of it."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from prism.agent.assembly import open_retriever, open_study
from prism.agent.baselines import deliver_baselines
from prism.agent.caveats import state_caveats
from prism.agent.finish import Finish
from prism.agent.related import with_summaries
from prism.agent.state import State, pending, turns_in
from prism.agent.tasks import make_tasks
from prism.data.dataset import Dataset
from prism.data.kaggle import Competition
from prism.data.load import profile_tables, read_tables
from prism.export.delivery import Delivery
from prism.report import write_report
from prism.report.search import retrieval_record, search_record
from prism.report.terminal import profile_lines
from prism.run import folder
from prism.run.context import RunContext
from prism.run.extension import finished
from prism.run.record import start_record, write_record
from prism.trials.journal import Proposal, Trial
from prism.trials.pipeline import STAGES
from prism.validation.sealing import sealed
from prism.validation.task import Task
from skills_kb import Hit, Library

OPENING = ("load", "profile", "baseline")
LOOP = ("schedule", "retrieve", "write", "trial", "repair")
CLOSING = ("ensemble", "export", "report")


class Nodes:
    """The steps of one search. Tables and clients cannot be checkpointed, so the opening nodes keep them
    here, and run again when a search is resumed. `resources` closes what they open."""

    def __init__(self, run: RunContext, resources: ExitStack, competition: Competition | None = None) -> None:
        self.run = run
        self.resources = resources
        self.competition = competition
        self.retrievals: list[dict[str, Any]] = []

    def load(self, state: State) -> State:
        """Read the skills and the tables, and refuse to resume a run that began with others."""
        run = self.run
        self.library = Library.load(run.settings.skills)
        self.start = start_record(run)
        self.earlier = folder.read_start(run.folder, self.start) if run.settings.resume else None
        self.tables = read_tables(run, self.competition)
        return {}

    def profile(self, state: State) -> State:
        """Find each target's task, write a constant prediction, and open the study."""
        run = self.run
        # The first release did not compare the tables, and a resumed run must keep the folds that it had.
        first_release = self.earlier is not None and "validation" not in self.earlier["settings"]
        data = profile_tables(run, self.tables, compare=not first_release)
        del self.tables
        # The folds also depend on the budget and the cores.
        seconds, cores = self.earlier["sized_for"] if self.earlier else (run.settings.seconds, run.cores)
        data = with_summaries(run, self.library, data, seconds)
        dense = bool(self.earlier and self.earlier.get("dense", True))
        tasks = make_tasks(run, data, seconds, cores, backtest=first_release, dense=dense)
        seals = self.earlier.get("seals", False) if self.earlier else run.shows_labels
        tasks = [sealed(task) for task in tasks] if seals else tasks
        if not self.earlier:
            folder.clear_outputs(run.folder)
            sizing = {"sized_for": [seconds, cores], "dense": dense, "seals": seals}
            folder.write_start(run.folder, self.start | sizing)
        self.open_search(data, tasks, max(seconds, run.settings.seconds))
        for line in profile_lines(data.profile, tasks):
            run.progress(line)
        return {}

    def open_search(self, data: Dataset, tasks: list[Task], seconds: float) -> None:
        run = self.run
        self.delivery = Delivery(run, data, tasks)
        if not (run.folder / folder.SCRIPT).exists():
            self.delivery.write()
        retriever = self.resources.enter_context(open_retriever(run, self.library))
        self.study, self.scheduler, self.finder = open_study(run, data.profile, tasks, retriever, seconds)
        self.resources.callback(self.study.halt)
        self.finish = Finish(self.study, self.scheduler, self.finder, self.delivery)

    def baseline(self, state: State) -> State:
        """Score a strong default while it is fitted and delivered, so that a good prediction exists early."""
        run, study = self.run, self.study
        if study.journal.trials:
            run.progress(f"Resuming after {len(study.journal.trials)} trials")
        if (run.folder / folder.CHECKPOINTS).exists() or (study.journal.trials and finished(run.folder)):
            return {}
        deliver_baselines(study, self.scheduler, self.delivery)
        with run.budget.rehearsal():
            self.write_record("running")
        isolation = run.sandbox.isolation
        run.progress(
            f"Isolation: {isolation.name}" + ("" if isolation.isolates else f" ({isolation.detail})")
        )
        return {}

    def schedule(self, state: State) -> State:
        """Choose the target and the author of the next turn."""
        self.retrievals = state["retrievals"]
        turn = self.scheduler.next_turn(turns_in(state)) if self.study.has_time() else None
        return {"turn": list(turn or ())}

    def retrieve(self, state: State) -> State:
        """Find each stage's skills for the target's challenges, as they stand after its trials so far."""
        view = self.study.view(state["turn"][0])
        hits = self.finder.hits(view.task, view.profile, view.trials, STAGES)
        return {"hits": [[hit.skill.name, hit.score, hit.challenge] for hit in hits]}

    def write(self, state: State) -> State:
        """Have the author turn those skills into proposals. It may pass."""
        target, author = state["turn"]
        hits = [Hit(self.library.get(name), score, challenge) for name, score, challenge in state["hits"]]
        offer = self.scheduler.offer(author, self.study.view(target, turns_in(state), hits))
        if offer is None:
            return {"turn": [], "hits": []}
        number = len(state["turns"]) + 1
        self.retrievals = [*state["retrievals"], retrieval_record(number, target, offer.stage, hits)]
        return {
            "hits": [],
            "turns": [*state["turns"], [target, author, offer.stage]],
            "retrievals": self.retrievals,
            "pending": [*state["pending"], *(pending(target, number, each) for each in offer.proposals)],
        }

    def trial(self, state: State) -> State:
        """Start the pending proposals, and judge trials until a worker is idle. If nobody has a proposal for
        it, wait for a trial's result, which may prompt one."""
        study = self.study
        for each in state["pending"]:
            study.start(each["target"], Proposal.from_dict(each["proposal"]), each["round"])

        def enough(ended: list[Trial]) -> bool:
            called = self.scheduler.ready_turn() and study.has_time()
            return bool(called or (study.has_idle_worker() and (state["turn"] or ended)))

        ended = study.collect(enough)
        return {
            "pending": [pending(each.target, each.round, each.proposal) for each in study.running],
            "failed": [trial.id for trial in ended if trial.failed],
        }

    def repair(self, state: State) -> State:
        """Let each failed proposal's author rewrite it, a bounded number of times."""
        failed = [trial for trial in self.study.journal.trials if trial.id in state["failed"]]
        repairs = [
            pending(t.target, t.round, repaired) for t in failed if (repaired := self.scheduler.repair(t))
        ]
        return {"pending": [*state["pending"], *repairs], "failed": []}

    def ensemble(self, state: State) -> State:
        """Choose each target's members and weights, and try postprocess blocks on them."""
        self.finish.choose_all()
        return {}

    def export(self, state: State) -> State:
        """Write the script, and run its code for the predictions."""
        self.finish.export()
        return {}

    def report(self, state: State) -> State:
        """Measure which columns mattered, and write run.json and report.html."""
        self.finish.explain()
        self.finish.doubt()
        self.conclude("done")
        return {}

    def interrupted(self) -> None:
        """The closing steps, in a hurry."""
        self.study.halt()
        self.run.warn("The search was interrupted; this is the best result so far. --resume goes on with it.")
        self.run.progress("Delivering it now. Ctrl-C again keeps what is already written.")
        try:
            self.finish.choose_all(hurry=True)
            self.finish.export()
        except KeyboardInterrupt:
            self.run.sandbox.cancel()
            if self.earlier and not any(ensemble.members for ensemble in self.delivery.ensembles.values()):
                return  # The folder still holds the stopped run's results, which beat a constant.
            self.delivery.write()
        self.conclude("interrupted")

    def conclude(self, status: str) -> None:
        self.scheduler.close()
        budget = self.run.budget
        # With this much time left, it was some trial's own limit that ended it, and not the budget.
        self.study.cut_short &= budget.planned or budget.remaining < budget.seconds / 2
        state_caveats(self.study, self.delivery.ensembles.values())
        self.delivery.write_samples()
        self.write_record(status)
        write_report(self.run.folder)

    def write_record(self, status: str) -> None:
        study = self.study
        record = search_record(
            self.run, status, self.start, self.delivery, study.journal.trials, self.retrievals, self.library
        )
        for target in record["targets"]:
            target |= self.finish.findings.get(target["name"], {})
        record |= {"cut_short": study.cut_short, "profile": study.profile.to_dict()}
        write_record(self.run.folder, record)
