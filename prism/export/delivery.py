"""Fit the chosen ensembles with the script's own code, and write the predictions, the script and the fit."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from prism.data.dataset import Dataset
from prism.ensemble.intervals import fit_band
from prism.ensemble.members import Ensemble, Member
from prism.ensemble.postprocess import adapted
from prism.ensemble.reasons import background_rows
from prism.ensemble.spread import fit_spread
from prism.export.predictor import Predictor
from prism.export.samples import BACKGROUND, held_out_file, write_held_out
from prism.export.solution import Solution
from prism.run.budget import COMBINE_SECONDS
from prism.run.context import RunContext
from prism.run.folder import FIT, PREDICTION, SCRIPT
from prism.runtime.bands import series_summary
from prism.runtime.ensembles import Constant
from prism.runtime.reading import write_table
from prism.trials.jobs import JobFailed
from prism.validation.task import Task
from skills_kb.files import write_bytes, write_text


class Delivered(NamedTuple):
    """A member's predictions for the run's rows, and the name of its saved fit."""

    predictions: np.ndarray | None
    file: str | None


class Delivery:
    """Keeps the run folder's results up to date. `ensembles` is what the folder holds now.

    It remembers each fit, so that a pipeline delivered early is not fitted again.
    """

    def __init__(self, run: RunContext, data: Dataset, tasks: Sequence[Task]) -> None:
        self.run = run
        self.data = data
        self.fitted: dict[tuple[str, str], Delivered] = {}
        self.results: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self.ensembles = {task.name: Ensemble(task) for task in tasks}
        self.spreads: dict[str, dict[str, Any]] = {}
        self.bands: dict[str, dict[str, Any] | None] = {}
        for ensemble in self.ensembles.values():
            self.set_spread(ensemble)
        if data.X_new is not None:
            for task in tasks:
                self.results[task.name] = (Constant(task.trivial().tolist()).predict(data.X_new),) * 2

    def solution(self, changes: Sequence[Ensemble] = ()) -> Solution:
        """What the folder holds, with these ensembles in place of their targets' present ones."""
        ensembles = {**self.ensembles, **{ensemble.task.name: ensemble for ensemble in changes}}
        # A constant depends on no library, and is written before the sandbox is ready.
        versions = self.run.sandbox.versions() if any(e.members for e in ensembles.values()) else {}
        predictors = {
            n: replace(Predictor.of(e), spread=self.spreads.get(n), band=self.bands.get(n))
            for n, e in ensembles.items()
        }
        return Solution(self.data.schema, predictors, versions, related=self.data.related)

    def set_spread(self, ensemble: Ensemble) -> None:
        task, levels = ensemble.task, self.run.settings.quantiles
        if task.shape != "table":
            if band := fit_band(task, ensemble.predictions, levels):
                band["series"] = series_summary(*self.data.training(task.target)[:2], task.ctx)
            self.bands[task.name] = band
        elif levels:
            self.spreads[task.name] = fit_spread(task, ensemble.predictions, levels)

    def fit_file(self, target: str, member: Member) -> str | None:
        return self.fitted[target, member.key].file

    def deliver(self, ensembles: Sequence[Ensemble]) -> list[tuple[Ensemble, Member | None, JobFailed]]:
        """Deliver each ensemble whose every part runs. Return the failures; no member means the blending."""
        solution = self.solution(ensembles)
        solution.to_script()  # Once, and not in each thread.
        jobs = [(ensemble, n) for ensemble in ensembles for n in range(len(ensemble.members))]
        jobs.sort(key=lambda job: job[0].members[job[1]].rows is None)  # A backup must not wait.
        widest = max((ensemble.members[n].threads for ensemble, n in jobs), default=1)
        with ThreadPoolExecutor(max(1, min(self.run.sandbox.slots, self.run.cores // widest))) as pool:
            futures = [pool.submit(self.fit, solution, ensemble, n) for ensemble, n in jobs]
            try:
                outcomes = [future.result() for future in futures]
            except KeyboardInterrupt:
                pool.shutdown(wait=False, cancel_futures=True)
                self.run.sandbox.cancel()
                raise
        failures: list[tuple[Ensemble, Member | None, JobFailed]] = [
            (ensemble, ensemble.members[n], failure)
            for (ensemble, n), failure in zip(jobs, outcomes, strict=True)
            if failure
        ]
        for ensemble in ensembles:
            if all(failed is not ensemble for failed, _, _ in failures):
                try:
                    self.combine(ensemble)
                except JobFailed as failure:
                    failures.append((ensemble, None, failure))
        self.write()
        return failures

    def fit(self, solution: Solution, ensemble: Ensemble, number: int) -> JobFailed | None:
        name, member, run = ensemble.task.name, ensemble.members[number], self.run
        if (name, member.key) in self.fitted:
            return None
        data = self.data.training(ensemble.task.target)
        deadline = run.budget.fit_deadline(ensemble.readjusting_seconds)
        try:
            fitted = solution.fit(
                run.sandbox,
                name,
                number,
                data,
                self.data.X_new,
                save=run.settings.save_fit,
                deadline=deadline,
            )
        except JobFailed as failure:
            return failure
        file = None
        if fitted.saved:
            file = f"{list(self.ensembles).index(name)}-{member.key}.pickle"
            write_bytes(run.folder / FIT / file, fitted.saved)
        self.fitted[name, member.key] = Delivered(fitted.predictions, file)
        return None

    def combine(self, ensemble: Ensemble) -> None:
        name, run, X_new = ensemble.task.name, self.run, self.data.X_new
        if X_new is not None:
            predicted = [np.asarray(self.fitted[name, member.key].predictions) for member in ensemble.members]
            deadline = run.budget.deadline + COMBINE_SECONDS
            ensemble = adapted(run, ensemble, predicted, deadline)
            self.results[name] = self.solution([ensemble]).combine(
                run.sandbox, name, predicted, X_new, deadline
            )
        self.ensembles[name] = ensemble
        self.set_spread(ensemble)

    def write(self) -> None:
        solution, data = self.solution(), self.data
        write_script(self.run, solution.to_script())
        if data.rows is not None and data.X_new is not None:
            write_table(solution.table(data.rows, data.X_new, self.results), self.run.folder / PREDICTION)

    def write_samples(self) -> None:
        """The out-of-fold predictions and, beside a saved fit, the background rows of its reasons."""
        for number, ensemble in enumerate(self.ensembles.values()):
            write_held_out(held_out_file(self.run.folder, number), ensemble, len(self.data.table))
        tasks, path = [e.task for e in self.ensembles.values() if e.members], self.run.folder / BACKGROUND
        if tasks and self.run.settings.save_fit:
            write_bytes(path, background_rows(tasks[0].X, tasks[0].y).to_parquet())
        else:
            path.unlink(missing_ok=True)

    def remove_unused_fits(self) -> None:
        used = {self.fit_file(name, member) for name, e in self.ensembles.items() for member in e.members}
        for path in (self.run.folder / FIT).glob("*.pickle"):
            if path.name not in used:
                path.unlink()


def write_script(run: RunContext, script: str) -> None:
    write_text(run.folder / SCRIPT, script)
    # `prism predict` runs this copy, so that the user is free to edit the other.
    write_text(run.folder / FIT / SCRIPT, script)
