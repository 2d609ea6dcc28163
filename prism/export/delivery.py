"""Run the exported script's code in the sandbox, and write the predictions, the script and the saved fit."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from prism.data.dataset import Dataset
from prism.data.outputs import prediction_table
from prism.ensemble.intervals import intervals
from prism.ensemble.select import Ensemble, Member, adapted
from prism.export.script import render
from prism.run.context import RunContext
from prism.run.files import write_bytes, write_text
from prism.run.folder import FIT, INTERVALS, PREDICTION, SCRIPT
from prism.runtime.reading import write_table
from prism.runtime.solution import repeated
from prism.runtime.tables import sample_rows
from prism.sandbox.job import Sandbox
from prism.trials.jobs import JobFailed, call, checked_predictions
from prism.validation.task import Task

# Kept back from the fits, for blending and writing their predictions.
COMBINE_SECONDS = 0.4


class Fitted(NamedTuple):
    predictions: np.ndarray | None
    file: str | None


class Delivery:
    """Remembers each fit, so that a pipeline delivered early is not fitted again. `choices` is what the
    folder holds now."""

    def __init__(self, run: RunContext, data: Dataset, tasks: Sequence[Task]) -> None:
        self.run = run
        self.data = data
        self.fitted: dict[tuple[str, str], Fitted] = {}
        self.results: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self.forecasts: dict[str, pd.DataFrame] = {}
        self.ensembles = {task.name: Ensemble(task) for task in tasks}
        if data.rows is not None:
            for task in tasks:
                self.results[task.name] = (repeated(task.trivial().tolist(), len(data.rows)),) * 2

    def fit_file(self, target: str, member: Member) -> str | None:
        return self.fitted[target, member.key].file

    def deliver(self, ensembles: Sequence[Ensemble]) -> list[tuple[Ensemble, Member | None, JobFailed]]:
        """Deliver each choice whose every part runs. Return the failures; a pick of None is the blending."""
        wanted = {**self.ensembles, **{ensemble.task.name: ensemble for ensemble in ensembles}}
        script = render(self.data.schema.to_dict(), list(wanted.values()))
        order = {name: position for position, name in enumerate(wanted)}
        jobs = [(ensemble, n) for ensemble in ensembles for n in range(len(ensemble.members))]
        widest = max((ensemble.members[n].threads for ensemble, n in jobs), default=1)
        with ThreadPoolExecutor(max(1, min(self.run.sandbox.slots, self.run.cores // widest))) as pool:
            futures = [pool.submit(self.fit, script, order[c.task.name], c, n) for c, n in jobs]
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
                    self.combine(order[ensemble.task.name], ensemble)
                except JobFailed as failure:
                    failures.append((ensemble, None, failure))
        self.write()
        return failures

    def fit(self, script: str, number: int, ensemble: Ensemble, share: int) -> JobFailed | None:
        task, member, run = ensemble.task, ensemble.members[share], self.run
        if (task.name, member.key) in self.fitted:
            return None
        X, y, weight = self.data.training(task.target)
        if member.rows is not None:
            # The script would pick these same rows; sending only them saves copying the rest.
            keep = sample_rows(X, y, member.rows, task.ctx)
            X, y, weight = X.iloc[keep], y[keep], None if weight is None else weight[keep]
        payload = {"script": script, "ensemble": number, "share": share, "X": X, "y": y, "weight": weight}
        payload |= {"X_new": self.data.X_new, "save": run.settings.save_fit}
        try:
            deadline = run.clock.deadline - COMBINE_SECONDS
            value, _ = call(
                run.sandbox,
                "share_job",
                payload,
                seconds=run.clock.budget,
                deadline=deadline,
                threads=member.threads,
            )
            predictions = None
            if self.data.X_new is not None:
                predictions = checked_predictions(
                    value.get("predictions"), len(self.data.X_new), task.classes
                )
        except JobFailed as failure:
            return failure
        file = None
        if isinstance(value.get("fit"), bytes):
            file = f"{number}-{member.key}.pickle"
            write_bytes(run.folder / FIT / file, value["fit"])
        self.fitted[task.name, member.key] = Fitted(predictions, file)
        return None

    def combine(self, number: int, ensemble: Ensemble) -> None:
        name, clock = ensemble.task.name, self.run.clock
        if self.data.rows is not None and ensemble.members:
            predicted = [self.fitted[name, member.key].predictions for member in ensemble.members]
            if len(predicted) == 1 and predicted[0] is not None and not ensemble.adjustments:
                self.results[name] = (predicted[0], predicted[0])
            else:
                classes, deadline = ensemble.task.classes, clock.deadline + COMBINE_SECONDS
                ensemble = adapted(self.run, ensemble, predicted, deadline)
                script = render(self.data.schema.to_dict(), list({**self.ensembles, name: ensemble}.values()))
                self.results[name] = combined(self.run.sandbox, script, number, predicted, classes, deadline)
        self.ensembles[name] = ensemble

    def write(self) -> None:
        folder, data = self.run.folder, self.data
        script = render(data.schema.to_dict(), list(self.ensembles.values()))
        write_text(folder / SCRIPT, script)
        # `prism predict` runs this copy, so that the user is free to edit the other.
        write_text(folder / FIT / SCRIPT, script)
        if data.rows is not None:
            write_table(prediction_table(data.rows, data.schema, self.results), folder / PREDICTION)

    def write_intervals(self) -> None:
        data = self.data
        if not data.profile.series or data.rows is None or data.X_new is None:
            return
        table = prediction_table(data.rows, data.schema, self.results)
        for name, ensemble in self.ensembles.items():
            found = intervals(ensemble.task, ensemble.predictions, data.X_new, self.results[name][1])
            self.forecasts[name] = found
            table = pd.concat([table, found.drop(columns="value").add_prefix(f"{name}_")], axis=1)
        if any(found.shape[1] > 1 for found in self.forecasts.values()):
            write_table(table, self.run.folder / INTERVALS)
        else:
            self.run.note("There are no intervals, because there is too little backtest to make them from.")

    def remove_unused_fits(self) -> None:
        used = {
            self.fit_file(name, member)
            for name, ensemble in self.ensembles.items()
            for member in ensemble.members
        }
        for path in (self.run.folder / FIT).glob("*.pickle"):
            if path.name not in used:
                path.unlink()


def combined(
    sandbox: Sandbox,
    script: str,
    number: int,
    predicted: list[Any],
    classes: int,
    deadline: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The members' blend, before and after postprocessing."""
    payload = {"script": script, "ensemble": number, "members": predicted}
    value, _ = call(sandbox, "combine_job", payload, seconds=600, deadline=deadline, threads=1)
    blend, final = (
        checked_predictions(value.get(key), len(predicted[0]), classes) for key in ("blend", "predictions")
    )
    return blend, final
