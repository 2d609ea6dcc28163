"""The end of a search: choose each target's ensemble, deliver it, and record the run."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from prism.agent.study import Search, Turn
from prism.ensemble.select import Ensemble, choose, postprocessed
from prism.export.delivery import COMBINE_SECONDS, Delivery
from prism.report.diagnostics import estimate, importance
from prism.report.forecast import last_value_score, plot_data
from prism.run.record import base_record, trial_record
from prism.trials.journal import Proposal, Trial, loss_of
from prism.validation.task import Task

# An LLM is asked for a postprocess block only with this much time to spare.
LLM_SECONDS = 60
# Under --trials the final fit is planned by this share of the budget, not by the clock.
PLANNED_SHARE = 0.55


class Finish:
    def __init__(self, search: Search, delivery: Delivery) -> None:
        self.search = search
        self.run = search.run
        self.delivery = delivery
        self.ensembles: list[Ensemble] = []
        self.exported = False
        self.unfit: set[int | None] = set()
        self.importance: dict[str, dict[str, Any] | None] = {}

    def ensemble(self, *, ask_llm: bool = True) -> None:
        self.ensembles = [c for task in self.search.tasks.values() if (c := self.choose(task, ask_llm))]
        for ensemble in self.ensembles:
            chosen = ", ".join(f"{member.weight:.0%} #{member.trial}" for member in ensemble.members)
            after = "".join(f", then {block.name}" for block, _ in ensemble.adjustments)
            self.run.progress(f"Ensemble for {ensemble.task.name}: {chosen}{after}")

    def choose(self, task: Task, ask_llm: bool = False, adjust: bool = True) -> Ensemble | None:
        run, search = self.run, self.search
        scored = [trial for trial in search.journal.scored(task.name) if trial.id not in self.unfit]
        if not scored:
            return None
        left = (
            run.clock.remaining - 2 * COMBINE_SECONDS
            if search.costs.measures
            else PLANNED_SHARE * run.clock.budget
        )
        seconds = left / len(search.tasks)
        ensemble = choose(run, search.costs, task, scored, seconds)
        if not adjust:
            return ensemble
        proposals: list[Proposal] = search.write(Turn(task.name, "skill", "postprocess"))
        if ask_llm and search.deadline - run.clock.started - run.clock.elapsed > LLM_SECONDS:
            proposals += search.write(Turn(task.name, "llm", "postprocess"))
        chosen = [trial for trial in scored if trial.id in {member.trial for member in ensemble.members}]
        fitting = min(search.costs.final_span(task, chosen), seconds) if search.costs.measures else 0
        return postprocessed(
            search.costs, ensemble, proposals, run.clock.deadline - 0.7 * fitting - COMBINE_SECONDS
        )

    def export(self) -> None:
        """Deliver the choices. A pipeline that fails on the full table is left out of its blend."""
        pending = self.ensembles
        if pending:
            self.run.progress("Fitting the final pipelines")
        while pending:
            failures = self.delivery.deliver(pending)
            for _, member, failure in failures:
                what = f"Pipeline #{member.trial}" if member else "Postprocessing"
                cause = str(failure).strip().rpartition("\n")[2][:200]
                self.run.note(f"{what} was left out, because its final fit failed: {cause}")
                self.search.cut_short |= failure.status == "timeout"
                self.unfit.update([member.trial] if member else [])
            broken = {ensemble.task.name: ensemble for ensemble, _, _ in failures}
            blending = {ensemble.task.name for ensemble, member, _ in failures if member is None}
            retries = (self.retry(ensemble, name in blending) for name, ensemble in broken.items())
            pending = [ensemble for ensemble in retries if ensemble]
        self.delivery.write()
        self.delivery.write_intervals()
        self.delivery.remove_unused_fits()
        self.exported = True

    def retry(self, ensemble: Ensemble, blending_failed: bool) -> Ensemble | None:
        if blending_failed:
            return self.choose(ensemble.task, adjust=False) if ensemble.adjustments else None
        fitted = [
            member for member in ensemble.members if (ensemble.task.name, member.key) in self.delivery.fitted
        ]
        if not fitted:
            return self.choose(ensemble.task) if self.run.clock.remaining > 2 * COMBINE_SECONDS else None
        total = sum(member.weight for member in fitted)
        members = tuple(member._replace(weight=round(member.weight / total, 3)) for member in fitted)
        trials = {trial.id: trial for trial in self.search.journal.trials}
        chosen = [trials[member.trial or 0].predictions for member in members]
        blend = np.average(chosen, axis=0, weights=[member.weight for member in members])
        proposals = [trial.proposal for trial in ensemble.trials if trial.kept]
        return postprocessed(
            self.search.costs, Ensemble(ensemble.task, members, blend), proposals, self.run.clock.deadline
        )

    def explain(self) -> None:
        """Measure column importance on the heaviest member that is quick enough."""
        limit = min(self.run.clock.budget / 30, self.run.clock.remaining / 3)
        jobs = {}
        with ThreadPoolExecutor(self.run.sandbox.slots) as pool:
            for name, ensemble in self.delivery.ensembles.items():
                scored = {trial.id: trial for trial in self.search.journal.scored(name)}
                chosen = [scored[member.trial] for member in ensemble.members if member.trial in scored]
                others = sorted(scored.values(), key=loss_of)
                if trial := next((t for t in (*chosen, *others) if t.fold_seconds < limit), None):
                    jobs[name] = pool.submit(
                        importance, self.run, ensemble.task, trial, self.run.clock.deadline
                    )
        self.importance = {name: job.result() for name, job in jobs.items()}

    def warn(self) -> None:
        """Say where the delivered result is less than it should be."""
        run = self.run
        for name, ensemble in self.delivery.ensembles.items():
            task = ensemble.task
            if not ensemble.members:
                trials = self.search.journal.of(name)
                if not task.learnable:
                    cause = "the table has too few rows, no usable column, or a constant target"
                elif (
                    all(trial.status in ("timeout", "cancelled", "scored") for trial in trials)
                    and self.search.cut_short
                ):
                    cause = "no pipeline could be fitted within the budget; raise --budget"
                else:
                    cause = "no pipeline ran; run.json has the trials' errors"
                run.warn(f"The prediction for {name!r} is a constant: {cause}.")
            elif rows := ensemble.members[0].rows:
                run.warn(
                    f"The budget allowed a final fit for {name!r} on {rows:,} of the "
                    f"{task.total_rows:,} rows; raise --budget to use them all."
                )
            elif task.sampled:
                run.note(f"The final fit for {name!r} used all {task.total_rows:,} rows.")
            if ensemble.adjustments and run.settings.proba and not task.metric.probabilities and task.classes:
                run.note(
                    f"The labels of {name!r} are tuned for {task.metric.label} and the "
                    "probabilities are not, so a label is not always the likeliest class."
                )
        trials = self.search.journal.trials
        ran = any(trial.proposal.author == "llm" and not trial.failed for trial in trials)
        if (
            run.llm
            and not run.llm_failure
            and not ran
            and not all(map(self.search.solved, self.search.tasks))
        ):
            run.llm_failure = "none of its blocks ran"
            run.warn("The LLM added nothing: none of its blocks ran. llm.jsonl has the exchanges.")
        if self.search.cut_short:
            message = "The budget cut this run short"
            if run.settings.trials:
                run.warn(f"{message}, so it may not repeat exactly. Raise --budget.")
            else:
                run.note(f"{message}; a larger --budget may score better.")

    def trials(self) -> list[Trial]:
        """The journal, then the postprocess trials."""
        trials = list(self.search.journal.trials)
        for ensemble in self.delivery.ensembles.values():
            trials += [replace(trial, id=len(trials) + n) for n, trial in enumerate(ensemble.trials, 1)]
        return trials

    def record(self, status: str, start: dict[str, Any]) -> dict[str, Any]:
        search, ensembles, trials = self.search, self.delivery.ensembles.values(), self.trials()
        chosen = [member.trial for ensemble in ensembles for member in ensemble.members]
        chosen += [trial.id for trial in trials if trial.kept and trial.proposal.stage == "postprocess"]
        pipelines = [
            *(trial.pipeline for trial in trials),
            *(p.pipeline for c in ensembles for p in c.members),
        ]
        blocks = {block.key: block for pipeline in pipelines for block in pipeline.blocks}
        named = {skill for block in blocks.values() for skill in block.skills}
        named |= {hit["skill"] for retrieval in search.retrievals for hit in retrieval["hits"]}
        skills = [search.library.get(name) for name in sorted(named) if name in search.library]
        return {
            **base_record(self.run, "search", status, start),
            "cut_short": search.cut_short,
            "targets": [self.target_record(ensemble) for ensemble in ensembles],
            "trials": [trial_record(trial, chosen) for trial in trials],
            "retrievals": search.retrievals,
            "skill_base": search.library.digest,
            "skills": {
                s.name: {"description": s.description, "sources": s.sources, "builtin": s.builtin}
                for s in skills
            },
            "profile": search.finder.profile.to_dict(),
            "layout": self.delivery.data.schema.to_dict(),
            "blocks": {key: block.to_dict() for key, block in blocks.items()},
        }

    def forecast_record(self, ensemble: Ensemble) -> dict[str, Any]:
        task, delivery = ensemble.task, self.delivery
        if not task.ctx["series"] or not self.exported:
            return {}
        forecast = delivery.forecasts.get(task.name)
        return {
            "forecast": plot_data(task, ensemble.predictions, delivery.data.X_new, forecast),
            "naive": last_value_score(task),
        }

    def target_record(self, ensemble: Ensemble) -> dict[str, Any]:
        task, metric = ensemble.task, ensemble.task.metric
        chosen = [
            {
                "trial": member.trial,
                "weight": member.weight,
                "threads": member.threads,
                "rows": member.rows or task.total_rows,
                "blocks": [block.key for block in member.pipeline.blocks],
                "fit": self.delivery.fit_file(task.name, member),
            }
            for member in ensemble.members
        ]
        return {
            "name": task.name,
            "task": task.target.task,
            "metric": metric.name,
            "metric_label": metric.label,
            "higher_is_better": metric.higher_is_better,
            "validation": task.validation,
            "rows": task.total_rows,
            "searched_rows": len(task.y),
            **estimate(ensemble),
            **self.forecast_record(ensemble),
            "members": chosen,
            "adjustments": [block.key for block, _ in ensemble.adjustments],
            "importance": self.importance.get(task.name),
            "spec": task.target.spec(),
            "trivial": task.trivial().tolist(),
        }
