"""The end of a search: choose each target's ensemble, and deliver it even if a member fails."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import pandas as pd

from prism.agent.audit import audited
from prism.agent.doubts import warn_of_structure
from prism.agent.finalists import confirmed
from prism.agent.schedule import Scheduler
from prism.agent.study import Study
from prism.authors.retrieval import Finder
from prism.ensemble.bagging import bagged
from prism.ensemble.members import Ensemble, weighted
from prism.ensemble.optimism import optimism
from prism.ensemble.postprocess import postprocessed
from prism.ensemble.select import choose
from prism.ensemble.stacking import with_stack
from prism.ensemble.wild import Behaviour, wildest
from prism.export.delivery import Delivery
from prism.export.intervals import write_intervals
from prism.report.diagnostics import importance
from prism.report.forecast import forecast_record, forecast_warnings
from prism.run.budget import COMBINE_SECONDS
from prism.trials.journal import Trial, loss_of
from prism.validation.task import Task

# A slow author is asked for a postprocess block only with this much time to spare.
SLOW_AUTHOR_SECONDS = 60


class Finish:
    """The closing steps. `findings` holds what they add to each target's entry in run.json."""

    def __init__(self, study: Study, scheduler: Scheduler, finder: Finder, delivery: Delivery) -> None:
        self.study, self.run, self.budget = study, study.run, study.budget
        self.scheduler = scheduler
        self.finder = finder
        self.delivery = delivery
        self.chosen: list[Ensemble] = []
        self.candidates: dict[str, list[Trial]] = {}
        self.optimism: dict[str, float] = {}
        self.least_optimism: dict[str, float] = {}
        self.unfit: set[int | None] = set()
        self.wild: set[int | None] = set()
        self.findings: dict[str, dict[str, Any]] = defaultdict(dict)

    def choose_all(self, *, hurry: bool = False) -> None:
        """In a `hurry`, nothing more is fitted but the postprocess blocks and the check on sealed rows."""
        self.scheduler.end_search()
        self.chosen = []
        for task in self.study.tasks.values():
            scored = self.study.journal.scored(task.name)
            scored, self.least_optimism[task.name] = audited(self.study, task, scored)
            self.candidates[task.name] = scored
            if not (ensemble := self.choose(task)):
                continue
            self.optimism[task.name] = 0.0 if hurry else optimism(task, scored)
            if task.split.spare and not (hurry or (self.budget.planned and self.study.cut_short)):
                ensemble = self.confirm(ensemble)
            if not hurry:
                ensemble = with_stack(ensemble, self.candidates[task.name])
            self.chosen.append(ensemble)
        fitting = self.fitting(self.chosen)
        self.chosen = [self.adjusted(ensemble, fitting, hurry=hurry) for ensemble in self.chosen]
        if not hurry:
            self.chosen = list(map(self.bagged, self.chosen))

    def bagged(self, ensemble: Ensemble) -> Ensemble:
        task, study = ensemble.task, self.study
        if task.shape != "table" or task.sampled or self.run.settings.max_models:
            return ensemble
        seconds, most = self.budget.bagging() / len(study.tasks), study.policy.most_fits(study.seconds)
        return bagged(study.costs, ensemble, self.candidates[task.name], seconds, most)

    def choose(self, task: Task) -> Ensemble | None:
        if not (scored := [trial for trial in self.candidates[task.name] if trial.id not in self.unfit]):
            return None
        ensemble = choose(
            self.run, self.study.costs, task, scored, self.budget.final_fit() / len(self.study.tasks)
        )
        return replace(
            ensemble, optimism=max(self.optimism.get(task.name, 0.0), self.least_optimism[task.name])
        )

    def confirm(self, ensemble: Ensemble) -> Ensemble:
        """Choose again among the members, the best trial and the first, once they have more folds."""
        task, scored = ensemble.task, self.candidates[ensemble.task.name]
        finalists = list(dict.fromkeys([*ensemble.among(scored), min(scored, key=loss_of), scored[0]]))
        seconds = self.budget.confirmation(self.study.deadline) / len(self.study.tasks)
        wider, extended = confirmed(self.study, task, finalists, seconds)
        if len(wider.folds) > len(task.folds):
            self.candidates[task.name] = extended
            # Only the search's own folds flatter it.
            self.optimism[task.name] *= len(task.truth) / len(wider.truth)
        return self.choose(wider) or ensemble

    def fitting(self, ensembles: Sequence[Ensemble]) -> float:
        """The time that their final fits need."""
        spans = (self.study.costs.final_span(e.task, e.among(self.study.journal.trials)) for e in ensembles)
        return min(sum(spans), self.budget.final_fit())

    def adjusted(self, ensemble: Ensemble, fitting: float, *, hurry: bool) -> Ensemble:
        """With the postprocess blocks that help, as far as they can be tried and leave `fitting` seconds."""
        study, task = self.study, ensemble.task
        view = study.view(task.name)
        hits = self.finder.hits(task, view.profile, view.trials, ["postprocess"])
        hurry = hurry or view.deadline - time.monotonic() <= SLOW_AUTHOR_SECONDS
        proposals = self.scheduler.postprocess(replace(view, stage="postprocess", hits=hits), hurry=hurry)
        deadline = self.budget.adjustment_deadline(fitting)
        return postprocessed(self.run, ensemble, proposals if time.monotonic() < deadline else [], deadline)

    def export(self) -> None:
        """Deliver the chosen ensembles, without any member that fails on the full table or runs wild."""
        pending, delivery = self.chosen, self.delivery
        if pending:
            self.run.progress("Fitting the final pipelines")
        earlier = dict(delivery.ensembles)
        baselines = {name: self.behaviours(ensemble) for name, ensemble in earlier.items()}
        while pending:
            failures = delivery.deliver(pending)
            for _, member, failure in failures:
                what = f"Pipeline #{member.trial}" if member else "Postprocessing"
                cause = str(failure).strip().rpartition("\n")[2][:200]
                self.run.note(f"{what} was left out, because its final fit failed: {cause}")
                self.study.cut_short |= failure.status == "timeout"
                self.unfit.update([member.trial] if member else [])
            failed = {ensemble for ensemble, _, _ in failures}
            unadjustable = {ensemble for ensemble, member, _ in failures if member is None}
            again = [e for e in pending if e in failed or self.drop_wild(e, baselines[e.task.name])]
            pending = list(filter(None, (self.fallback(e, e in unadjustable) for e in again)))
        # Where there was no time to replace a wild member, the baseline is delivered again.
        if unsound := [n for n, e in delivery.ensembles.items() if self.wild & {m.trial for m in e.members}]:
            delivery.deliver([earlier[name] for name in unsound if earlier[name].members])
        delivery.write()
        delivery.remove_unused_fits()
        self.describe_forecasts(write_intervals(delivery))

    def describe_forecasts(self, forecasts: dict[str, pd.DataFrame]) -> None:
        delivery = self.delivery
        for name, ensemble in delivery.ensembles.items():
            if ensemble.task.shape != "table":
                record = forecast_record(
                    ensemble, delivery.bands.get(name), delivery.data.X_new, forecasts.get(name)
                )
                self.findings[name] |= record
                for message in forecast_warnings(name, record):
                    self.run.warn(message)

    def behaviours(self, ensemble: Ensemble) -> list[Behaviour]:
        """Those of its members that have been both scored and fitted."""
        name, trials = ensemble.task.name, {t.id: t for t in self.candidates.get(ensemble.task.name, ())}
        return [
            Behaviour(trials[member.trial].predictions, new)
            for member in ensemble.members
            if member.trial in trials
            and (new := self.delivery.fitted[name, member.key].predictions) is not None
        ]

    def drop_wild(self, ensemble: Ensemble, baseline: list[Behaviour]) -> bool:
        wild = wildest(ensemble.task, self.behaviours(ensemble), next(iter(baseline), None))
        if wild is None or len(self.candidates[ensemble.task.name]) < 2:
            return False
        member = ensemble.members[wild]
        self.unfit.add(member.trial)
        self.wild.add(member.trial)
        self.run.warn(
            f"Pipeline #{member.trial} ({member.pipeline.model.name}) was left out: on the rows to predict "
            "it strays far from the others, as it never did in validation. Look for extreme values there."
        )
        return True

    def fallback(self, ensemble: Ensemble, postprocessing_failed: bool) -> Ensemble | None:
        """What to deliver in place of an ensemble that failed: its members that were fitted, or others."""
        task = ensemble.task
        if postprocessing_failed:
            return self.choose(task) if ensemble.adjustments else None
        sound = (member for member in ensemble.members if member.trial not in self.wild)
        fitted = tuple(member for member in sound if (task.name, member.key) in self.delivery.fitted)
        if not fitted:
            other = self.choose(task) if self.budget.remaining > 2 * COMBINE_SECONDS else None
            return other and self.adjusted(other, self.fitting([other]), hurry=True)
        trials = replace(ensemble, members=fitted).among(self.candidates[task.name])
        rest = weighted(task, trials, [member.weight for member in fitted])
        members = tuple(
            old._replace(weight=new.weight) for old, new in zip(fitted, rest.members, strict=True)
        )
        proposals = [trial.proposal for trial in ensemble.trials if trial.kept]
        return postprocessed(
            self.run,
            replace(rest, members=members, optimism=ensemble.optimism),
            proposals,
            self.budget.deadline,
        )

    def explain(self) -> None:
        """Measure column importance on the heaviest member that is quick enough."""
        limit, jobs = self.budget.importance_limit(), {}
        with ThreadPoolExecutor(self.run.sandbox.slots) as pool:
            for name, ensemble in self.delivery.ensembles.items():
                scored = self.study.journal.scored(name)
                trials = (*ensemble.among(scored), *sorted(scored, key=loss_of))
                if trial := next((trial for trial in trials if trial.fold_seconds < limit), None):
                    jobs[name] = pool.submit(importance, self.run, ensemble.task, trial, self.budget.deadline)
        for name, job in jobs.items():
            self.findings[name]["importance"] = job.result()

    def doubt(self) -> None:
        """Where nothing says what will be predicted, see whether that would matter to the first target."""
        run, data = self.run, self.delivery.data
        if (
            run.test is not None
            or run.valid is not None
            or run.settings.validation != "auto"
            or data.timeline
        ):
            return
        for ensemble in self.chosen[:1]:
            task, limit = ensemble.task, self.budget.importance_limit()
            scored = self.candidates[task.name]
            if trial := next(
                (t for t in (*ensemble.among(scored), scored[0]) if t.fold_seconds < 3 * limit), None
            ):
                warn_of_structure(run, task, trial)
