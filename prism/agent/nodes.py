"""The graph's nodes, and the driver that starts, resumes or interrupts the graph."""

from __future__ import annotations

import errno
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from threading import Thread
from typing import TYPE_CHECKING, Any

from prism.agent.finish import Finish
from prism.agent.schedule import next_turn
from prism.agent.study import Search, Turn
from prism.data.dataset import Dataset
from prism.ensemble.select import Ensemble, early_member
from prism.export.delivery import Delivery
from prism.run import folder
from prism.run.context import RunContext
from prism.run.record import write_record
from prism.trials.journal import Journal, Proposal
from prism.validation.task import Task
from skills_kb import Retriever

if TYPE_CHECKING:
    from prism.agent.graph import State

RECORDED_HITS = 8
# A round shorter than this could not finish a trial.
SHORTEST_ROUND = 0.3


class Agent:
    def __init__(
        self,
        run: RunContext,
        data: Dataset,
        tasks: list[Task],
        seconds: float,
        delivery: Delivery,
        retriever: Retriever,
        start: dict[str, Any],
    ) -> None:
        self.run = run
        self.data = data
        self.tasks = tasks
        self.delivery = delivery
        self.start = start
        self.search = Search(
            run, data, tasks, seconds, retriever, Journal(run.folder / folder.STATE / "trials")
        )
        self.ending = Finish(self.search, delivery)
        self.studied = False

    def drive(self) -> None:
        """Score the floor and run the graph, or go on from its last checkpoint. Ctrl-C ends the search
        and delivers the best so far."""
        path = self.run.folder / folder.STATE / "checkpoints.sqlite"
        # LangGraph takes a second to import, which the first pipeline need not wait for.
        Thread(target=import_module, args=["prism.agent.graph"], name="import").start()
        status = "done"
        try:
            if self.search.journal.trials:
                self.run.progress(f"Resuming after {len(self.search.journal.trials)} trials")
            if not path.exists():
                self.profile()
                self.floor()
            from prism.agent.graph import run_graph

            run_graph(self, path)
            if not self.ending.exported:
                self.finish({})
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_FULL or "disk I/O" in str(error):
                raise OSError(errno.ENOSPC, "No space left on device", str(path)) from error
            raise
        except KeyboardInterrupt:
            status = "interrupted"
            self.interrupted()
        finally:
            self.search.runner.halt()
        self.ending.warn()
        write_record(self.run.folder, self.ending.record(status, self.start))
        if status == "done":
            folder.clear_state(self.run.folder)

    def interrupted(self) -> None:
        self.search.runner.halt()
        self.run.warn("The search was interrupted; this is the best result so far. --resume goes on with it.")
        self.run.progress("Delivering it now. Ctrl-C again keeps what is already written.")
        try:
            self.ending.ensemble(ask_llm=False)
            self.ending.export()
        except KeyboardInterrupt:
            self.run.sandbox.cancel()
            self.delivery.write()

    def profile(self) -> None:
        profile = self.data.profile
        self.run.progress(
            f"{profile.rows:,} rows, {len(profile.features)} usable columns, {profile.modality}"
        )
        for task in self.tasks:
            tags = dict.fromkeys(challenge.tag for challenge in profile.challenges_for(task.name))
            found = ", ".join(tags) or "none"
            self.run.progress(f"{task.name}: {task.target.task}, {task.metric.label}. Challenges: {found}")

    def floor(self) -> None:
        """Score a strong default and deliver it, so that a good prediction exists early."""
        search, run = self.search, self.run
        for task in search.tasks.values():
            if (proposal := search.floor(task)) is None:
                continue
            early = Ensemble(task, (early_member(run, task, proposal.pipeline),))
            pool = ThreadPoolExecutor(1)
            try:
                delivered = pool.submit(self.delivery.deliver, [early])
                search.run_round(task, [proposal], 0)
                failures = delivered.result()
            except KeyboardInterrupt:
                search.runner.halt()
                raise
            finally:
                pool.shutdown()
            trial = search.journal.find(task.name, proposal.pipeline)
            if trial and not trial.failed and not failures:
                members = (early_member(run, task, trial.pipeline, trial.id),)
                self.delivery.ensembles[task.name] = replace(
                    early, members=members, predictions=trial.predictions
                )
        write_record(run.folder, self.ending.record("running", self.start))
        isolation = run.sandbox.isolation
        run.progress(
            f"Isolation: {isolation.name}" + ("" if isolation.isolates else f" ({isolation.detail})")
        )

    def pick_stage(self, state: State) -> State:
        if time.monotonic() + SHORTEST_ROUND > self.search.deadline:
            self.search.cut_short = bool(self.search.tasks) and not self.search.spent
            return {"searching": False}
        if not self.studied:
            self.studied = True
            self.search.study()
        turn = next_turn(self.search, [Turn(*turn) for turn in state["turns"]])
        return (
            {"searching": False}
            if turn is None
            else {"searching": True, "turns": [*state["turns"], list(turn)]}
        )

    def retrieve(self, state: State) -> State:
        turn = Turn(*state["turns"][-1])
        hits = sorted(self.search.brief(turn.target, turn.stage).hits, key=lambda hit: -hit.score)
        shown = [
            hit for n, hit in enumerate(hits) if n < RECORDED_HITS or (hit.challenge and turn.stage is None)
        ]
        found = [{"skill": h.skill.name, "challenge": h.challenge, "score": round(h.score, 3)} for h in shown]
        entry = {"round": len(state["turns"]), "target": turn.target, "stage": turn.stage, "hits": found}
        self.search.retrievals = [*state["retrievals"], entry]
        return {"retrievals": self.search.retrievals}

    def write(self, state: State) -> State:
        return {
            "proposals": [proposal.to_dict() for proposal in self.search.write(Turn(*state["turns"][-1]))]
        }

    def trial(self, state: State) -> State:
        proposals = [Proposal.from_dict(proposal) for proposal in state["proposals"]]
        self.search.try_all(Turn(*state["turns"][-1]), proposals, len(state["turns"]))
        return {"proposals": []}

    def finish(self, state: State) -> State:
        """Ensemble and export. They share a node because a resumed run must do both again."""
        self.ending.ensemble()
        self.ending.export()
        self.ending.explain()
        return {}
