"""The end of a search: choose each target's ensemble, and deliver it even if a member fails."""

from __future__ import annotations

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from prism.agent.schedule import Schedule
from prism.agent.study import Study
from prism.authors.retrieval import Finder
from prism.ensemble.members import Ensemble, weighted
from prism.ensemble.postprocess import postprocessed
from prism.ensemble.select import choose
from prism.export.delivery import Delivery
from prism.export.intervals import write_intervals
from prism.report.diagnostics import importance
from prism.report.forecast import last_value_score, plot_data
from prism.run.clock import COMBINE_SECONDS
from prism.trials.journal import loss_of
from prism.validation.task import Task

# A slow author is asked for a postprocess block only with this much time to spare.
SLOW_AUTHOR_SECONDS = 60


class Finish:
    """The closing steps. `findings` holds what they add to each target's entry in run.json."""

    def __init__(self, study: Study, authors: Schedule, finder: Finder, delivery: Delivery) -> None:
        self.study, self.run, self.clock = study, study.run, study.clock
        self.authors = authors
        self.finder = finder
        self.delivery = delivery
        self.chosen: list[Ensemble] = []
        self.unfit: set[int | None] = set()
        self.findings: dict[str, dict[str, Any]] = defaultdict(dict)

    def choose_all(self, *, hurry: bool = False) -> None:
        chosen = (self.choose(task) for task in self.study.tasks.values())
        self.chosen = [self.adjusted(ensemble, hurry=hurry) for ensemble in chosen if ensemble]
        for ensemble in self.chosen:
            members = ", ".join(f"{member.weight:.0%} #{member.trial}" for member in ensemble.members)
            after = "".join(f", then {block.name}" for block, _ in ensemble.adjustments)
            self.run.progress(f"Ensemble for {ensemble.task.name}: {members}{after}")

    def choose(self, task: Task) -> Ensemble | None:
        study = self.study
        scored = [trial for trial in study.journal.scored(task.name) if trial.id not in self.unfit]
        seconds = self.clock.final_fit() / len(study.tasks)
        return choose(self.run, study.costs, task, scored, seconds) if scored else None

    def adjusted(self, ensemble: Ensemble, *, hurry: bool) -> Ensemble:
        study, task = self.study, ensemble.task
        view = study.view(task.name)
        hits = self.finder.hits(task, view.profile, view.trials, ["postprocess"])
        hurry = hurry or view.deadline - time.monotonic() <= SLOW_AUTHOR_SECONDS
        proposals = self.authors.postprocess(replace(view, stage="postprocess", hits=hits), hurry=hurry)
        fitting = study.costs.final_span(task, ensemble.among(view.trials))
        deadline = self.clock.adjustment_deadline(min(fitting, self.clock.final_fit() / len(study.tasks)))
        return postprocessed(self.run, ensemble, proposals, deadline)

    def export(self) -> None:
        """Deliver the chosen ensembles. A pipeline that fails on the full table is left out of its own."""
        pending, delivery = self.chosen, self.delivery
        if pending:
            self.run.progress("Fitting the final pipelines")
        while pending:
            failures = delivery.deliver(pending)
            for _, member, failure in failures:
                what = f"Pipeline #{member.trial}" if member else "Postprocessing"
                cause = str(failure).strip().rpartition("\n")[2][:200]
                self.run.note(f"{what} was left out, because its final fit failed: {cause}")
                self.study.cut_short |= failure.status == "timeout"
                self.unfit.update([member.trial] if member else [])
            broken = {ensemble: member is None for ensemble, member, _ in failures}
            pending = list(filter(None, (self.fallback(*each) for each in broken.items())))
        delivery.write()
        delivery.remove_unused_fits()
        forecasts = write_intervals(delivery)
        for name, ensemble in delivery.ensembles.items():
            if ensemble.task.shape != "table":
                plot = plot_data(
                    ensemble.task, ensemble.predictions, delivery.data.X_new, forecasts.get(name)
                )
                self.findings[name] |= {"forecast": plot, "naive": last_value_score(ensemble.task)}

    def fallback(self, ensemble: Ensemble, postprocessing_failed: bool) -> Ensemble | None:
        """What to deliver in place of an ensemble that failed: its members that were fitted, or others."""
        task = ensemble.task
        if postprocessing_failed:
            return self.choose(task) if ensemble.adjustments else None
        fitted = tuple(m for m in ensemble.members if (task.name, m.key) in self.delivery.fitted)
        if not fitted:
            other = self.choose(task) if self.clock.remaining > 2 * COMBINE_SECONDS else None
            return other and self.adjusted(other, hurry=True)
        trials = replace(ensemble, members=fitted).among(self.study.journal.trials)
        rest = weighted(task, trials, [member.weight for member in fitted])
        members = tuple(
            old._replace(weight=new.weight) for old, new in zip(fitted, rest.members, strict=True)
        )
        proposals = [trial.proposal for trial in ensemble.trials if trial.kept]
        return postprocessed(self.run, replace(rest, members=members), proposals, self.clock.deadline)

    def explain(self) -> None:
        """Measure column importance on the heaviest member that is quick enough."""
        limit, jobs = self.clock.importance_limit(), {}
        with ThreadPoolExecutor(self.run.sandbox.slots) as pool:
            for name, ensemble in self.delivery.ensembles.items():
                scored = self.study.journal.scored(name)
                trials = (*ensemble.among(scored), *sorted(scored, key=loss_of))
                if trial := next((trial for trial in trials if trial.fold_seconds < limit), None):
                    jobs[name] = pool.submit(importance, self.run, ensemble.task, trial, self.clock.deadline)
        for name, job in jobs.items():
            self.findings[name]["importance"] = job.result()
