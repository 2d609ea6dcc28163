"""The end of a search: choose each target's ensemble, deliver it, and record the run."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from prism.choice import Choice, choose, postprocessed
from prism.delivery import COMBINE_SECONDS, Delivery
from prism.diagnostics import estimate, importance
from prism.forecasting.plot import last_value_score, plot_data
from prism.journal import Proposal, Trial, loss_of
from prism.problem import Problem
from prism.record import base_record, trial_record
from prism.search import Search, Turn

# An LLM is asked for a postprocess block only with this much time to spare.
LLM_SECONDS = 60
# Under --trials the final fit is planned by this share of the budget, not by the clock.
PLANNED_SHARE = 0.55


class Finish:
    def __init__(self, search: Search, delivery: Delivery) -> None:
        self.search = search
        self.run = search.run
        self.delivery = delivery
        self.choices: list[Choice] = []
        self.exported = False
        self.unfit: set[int | None] = set()
        self.importance: dict[str, dict[str, Any] | None] = {}

    def ensemble(self, *, ask_llm: bool = True) -> None:
        self.choices = [
            c for problem in self.search.problems.values() if (c := self.choose(problem, ask_llm))
        ]
        for choice in self.choices:
            members = ", ".join(f"{pick.weight:.0%} #{pick.trial}" for pick in choice.picks)
            after = "".join(f", then {block.name}" for block, _ in choice.adjustments)
            self.run.progress(f"Ensemble for {choice.problem.name}: {members}{after}")

    def choose(self, problem: Problem, ask_llm: bool = False, adjust: bool = True) -> Choice | None:
        run, search = self.run, self.search
        scored = [trial for trial in search.journal.scored(problem.name) if trial.id not in self.unfit]
        if not scored:
            return None
        left = (
            run.clock.remaining - 2 * COMBINE_SECONDS
            if search.costs.measures
            else PLANNED_SHARE * run.clock.budget
        )
        seconds = left / len(search.problems)
        choice = choose(run, search.costs, problem, scored, seconds)
        if not adjust:
            return choice
        proposals: list[Proposal] = search.write(Turn(problem.name, "skill", "postprocess"))
        if ask_llm and search.deadline - run.clock.started - run.clock.elapsed > LLM_SECONDS:
            proposals += search.write(Turn(problem.name, "llm", "postprocess"))
        members = [trial for trial in scored if trial.id in {pick.trial for pick in choice.picks}]
        fitting = min(search.costs.final_span(problem, members), seconds) if search.costs.measures else 0
        return postprocessed(
            search.costs, choice, proposals, run.clock.deadline - 0.7 * fitting - COMBINE_SECONDS
        )

    def export(self) -> None:
        """Deliver the choices. A pipeline that fails on the full table is left out of its blend."""
        pending = self.choices
        if pending:
            self.run.progress("Fitting the final pipelines")
        while pending:
            failures = self.delivery.deliver(pending)
            for _, pick, failure in failures:
                what = f"Pipeline #{pick.trial}" if pick else "Postprocessing"
                cause = str(failure).strip().rpartition("\n")[2][:200]
                self.run.note(f"{what} was left out, because its final fit failed: {cause}")
                self.search.cut_short |= failure.status == "timeout"
                self.unfit.update([pick.trial] if pick else [])
            broken = {choice.problem.name: choice for choice, _, _ in failures}
            blending = {choice.problem.name for choice, pick, _ in failures if pick is None}
            retries = (self.retry(choice, name in blending) for name, choice in broken.items())
            pending = [choice for choice in retries if choice]
        self.delivery.write()
        self.delivery.write_intervals()
        self.delivery.remove_unused_fits()
        self.exported = True

    def retry(self, choice: Choice, blending_failed: bool) -> Choice | None:
        if blending_failed:
            return self.choose(choice.problem, adjust=False) if choice.adjustments else None
        fitted = [pick for pick in choice.picks if (choice.problem.name, pick.key) in self.delivery.fitted]
        if not fitted:
            return self.choose(choice.problem) if self.run.clock.remaining > 2 * COMBINE_SECONDS else None
        total = sum(pick.weight for pick in fitted)
        picks = tuple(pick._replace(weight=round(pick.weight / total, 3)) for pick in fitted)
        trials = {trial.id: trial for trial in self.search.journal.trials}
        members = [trials[pick.trial or 0].predictions for pick in picks]
        blend = np.average(members, axis=0, weights=[pick.weight for pick in picks])
        proposals = [trial.proposal for trial in choice.trials if trial.kept]
        return postprocessed(
            self.search.costs, Choice(choice.problem, picks, blend), proposals, self.run.clock.deadline
        )

    def explain(self) -> None:
        """Measure column importance on the heaviest member that is quick enough."""
        limit = min(self.run.clock.budget / 30, self.run.clock.remaining / 3)
        jobs = {}
        with ThreadPoolExecutor(self.run.sandbox.slots) as pool:
            for name, choice in self.delivery.choices.items():
                scored = {trial.id: trial for trial in self.search.journal.scored(name)}
                members = [scored[pick.trial] for pick in choice.picks if pick.trial in scored]
                others = sorted(scored.values(), key=loss_of)
                if trial := next((t for t in (*members, *others) if t.fold_seconds < limit), None):
                    jobs[name] = pool.submit(
                        importance, self.run, choice.problem, trial, self.run.clock.deadline
                    )
        self.importance = {name: job.result() for name, job in jobs.items()}

    def warn(self) -> None:
        """Say where the delivered result is less than it should be."""
        run = self.run
        for name, choice in self.delivery.choices.items():
            problem = choice.problem
            if not choice.picks:
                trials = self.search.journal.of(name)
                if not problem.learnable:
                    cause = "the table has too few rows, no usable column, or a constant target"
                elif (
                    all(trial.status in ("timeout", "cancelled", "scored") for trial in trials)
                    and self.search.cut_short
                ):
                    cause = "no pipeline could be fitted within the budget; raise --budget"
                else:
                    cause = "no pipeline ran; run.json has the trials' errors"
                run.warn(f"The prediction for {name!r} is a constant: {cause}.")
            elif rows := choice.picks[0].rows:
                run.warn(
                    f"The budget allowed a final fit for {name!r} on {rows:,} of the "
                    f"{problem.total_rows:,} rows; raise --budget to use them all."
                )
            elif problem.sampled:
                run.note(f"The final fit for {name!r} used all {problem.total_rows:,} rows.")
            if (
                choice.adjustments
                and run.settings.proba
                and not problem.metric.probabilities
                and problem.classes
            ):
                run.note(
                    f"The labels of {name!r} are tuned for {problem.metric.label} and the "
                    "probabilities are not, so a label is not always the likeliest class."
                )
        trials = self.search.journal.trials
        ran = any(trial.proposal.author == "llm" and not trial.failed for trial in trials)
        if (
            run.llm
            and not run.llm_failure
            and not ran
            and not all(map(self.search.solved, self.search.problems))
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
        for choice in self.delivery.choices.values():
            trials += [replace(trial, id=len(trials) + n) for n, trial in enumerate(choice.trials, 1)]
        return trials

    def record(self, status: str, start: dict[str, Any]) -> dict[str, Any]:
        search, choices, trials = self.search, self.delivery.choices.values(), self.trials()
        members = [pick.trial for choice in choices for pick in choice.picks]
        members += [trial.id for trial in trials if trial.kept and trial.proposal.stage == "postprocess"]
        pipelines = [*(trial.pipeline for trial in trials), *(p.pipeline for c in choices for p in c.picks)]
        blocks = {block.key: block for pipeline in pipelines for block in pipeline.blocks}
        named = {skill for block in blocks.values() for skill in block.skills}
        named |= {hit["skill"] for retrieval in search.retrievals for hit in retrieval["hits"]}
        skills = [search.library.get(name) for name in sorted(named) if name in search.library]
        return {
            **base_record(self.run, "search", status, start),
            "cut_short": search.cut_short,
            "targets": [self.target_record(choice) for choice in choices],
            "trials": [trial_record(trial, members) for trial in trials],
            "retrievals": search.retrievals,
            "skill_base": search.library.digest,
            "skills": {
                s.name: {"description": s.description, "sources": s.sources, "builtin": s.builtin}
                for s in skills
            },
            "profile": search.finder.profile.to_dict(),
            "layout": self.delivery.data.layout,
            "blocks": {key: block.to_dict() for key, block in blocks.items()},
        }

    def forecast_record(self, choice: Choice) -> dict[str, Any]:
        problem, delivery = choice.problem, self.delivery
        if not problem.ctx["series"] or not self.exported:
            return {}
        forecast = delivery.forecasts.get(problem.name)
        return {
            "forecast": plot_data(problem, choice.predictions, delivery.data.X_new, forecast),
            "naive": last_value_score(problem),
        }

    def target_record(self, choice: Choice) -> dict[str, Any]:
        problem, metric = choice.problem, choice.problem.metric
        members = [
            {
                "trial": pick.trial,
                "weight": pick.weight,
                "threads": pick.threads,
                "rows": pick.rows or problem.total_rows,
                "blocks": [block.key for block in pick.pipeline.blocks],
                "fit": self.delivery.fit_file(problem.name, pick),
            }
            for pick in choice.picks
        ]
        return {
            "name": problem.name,
            "task": problem.target.task,
            "metric": metric.name,
            "metric_label": metric.label,
            "higher_is_better": metric.higher_is_better,
            "validation": problem.validation,
            "rows": problem.total_rows,
            "searched_rows": len(problem.y),
            **estimate(choice),
            **self.forecast_record(choice),
            "members": members,
            "adjustments": [block.key for block, _ in choice.adjustments],
            "importance": self.importance.get(problem.name),
            "spec": problem.target.spec(),
            "trivial": problem.trivial().tolist(),
        }
