"""Run the exported script's code in the sandbox, and write the predictions, the script and the saved fit."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from prism.choice import Choice, Pick, adapted
from prism.context import RunContext
from prism.export.script import render
from prism.files import write_bytes, write_text
from prism.folder import FIT, INTERVALS, PREDICTION, SCRIPT
from prism.forecasting.intervals import intervals
from prism.intake import Dataset
from prism.jobs import JobFailed, call, checked_predictions
from prism.runtime.reading import write_table
from prism.runtime.solution import repeated
from prism.runtime.tables import prediction_table, sample_rows
from prism.sandbox.job import Sandbox

# Kept back from the fits, for blending and writing their predictions.
COMBINE_SECONDS = 0.4


class Fitted(NamedTuple):
    predictions: np.ndarray | None
    file: str | None


class Delivery:
    """Remembers each fit, so that a pipeline delivered early is not fitted again. `choices` is what the
    folder holds now."""

    def __init__(self, run: RunContext, data: Dataset) -> None:
        self.run = run
        self.data = data
        self.fitted: dict[tuple[str, str], Fitted] = {}
        self.results: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self.forecasts: dict[str, pd.DataFrame] = {}
        self.choices = {problem.name: Choice(problem) for problem in data.problems}
        if data.rows is not None:
            for problem in data.problems:
                self.results[problem.name] = (repeated(problem.trivial().tolist(), len(data.rows)),) * 2

    def fit_file(self, target: str, pick: Pick) -> str | None:
        return self.fitted[target, pick.key].file

    def deliver(self, choices: Sequence[Choice]) -> list[tuple[Choice, Pick | None, JobFailed]]:
        """Deliver each choice whose every part runs. Return the failures; a pick of None is the blending."""
        wanted = {**self.choices, **{choice.problem.name: choice for choice in choices}}
        script = render(self.data.layout, list(wanted.values()))
        order = {name: number for number, name in enumerate(wanted)}
        jobs = [(choice, n) for choice in choices for n in range(len(choice.picks))]
        widest = max((choice.picks[n].threads for choice, n in jobs), default=1)
        with ThreadPoolExecutor(max(1, min(self.run.sandbox.slots, self.run.cores // widest))) as pool:
            futures = [pool.submit(self.fit, script, order[c.problem.name], c, n) for c, n in jobs]
            try:
                outcomes = [future.result() for future in futures]
            except KeyboardInterrupt:
                pool.shutdown(wait=False, cancel_futures=True)
                self.run.sandbox.cancel()
                raise
        failures: list[tuple[Choice, Pick | None, JobFailed]] = [
            (choice, choice.picks[n], failure)
            for (choice, n), failure in zip(jobs, outcomes, strict=True)
            if failure
        ]
        for choice in choices:
            if all(failed is not choice for failed, _, _ in failures):
                try:
                    self.combine(order[choice.problem.name], choice)
                except JobFailed as failure:
                    failures.append((choice, None, failure))
        self.write()
        return failures

    def fit(self, script: str, ensemble: int, choice: Choice, share: int) -> JobFailed | None:
        problem, pick, run = choice.problem, choice.picks[share], self.run
        if (problem.name, pick.key) in self.fitted:
            return None
        X, y, weight = self.data.training(problem)
        if pick.rows is not None:
            # The script would pick these same rows; sending only them saves copying the rest.
            keep = sample_rows(X, y, pick.rows, problem.ctx)
            X, y, weight = X.iloc[keep], y[keep], None if weight is None else weight[keep]
        payload = {"script": script, "ensemble": ensemble, "share": share, "X": X, "y": y, "weight": weight}
        payload |= {"X_new": self.data.X_new, "save": run.settings.save_fit}
        try:
            deadline = run.clock.deadline - COMBINE_SECONDS
            value, _ = call(
                run.sandbox,
                "share_job",
                payload,
                seconds=run.clock.budget,
                deadline=deadline,
                threads=pick.threads,
            )
            predictions = None
            if self.data.X_new is not None:
                predictions = checked_predictions(
                    value.get("predictions"), len(self.data.X_new), problem.classes
                )
        except JobFailed as failure:
            return failure
        file = None
        if isinstance(value.get("fit"), bytes):
            file = f"{ensemble}-{pick.key}.pickle"
            write_bytes(run.folder / FIT / file, value["fit"])
        self.fitted[problem.name, pick.key] = Fitted(predictions, file)
        return None

    def combine(self, ensemble: int, choice: Choice) -> None:
        name, clock = choice.problem.name, self.run.clock
        if self.data.rows is not None and choice.picks:
            members = [self.fitted[name, pick.key].predictions for pick in choice.picks]
            if len(members) == 1 and members[0] is not None and not choice.adjustments:
                self.results[name] = (members[0], members[0])
            else:
                classes, deadline = choice.problem.classes, clock.deadline + COMBINE_SECONDS
                choice = adapted(self.run, choice, members, deadline)
                script = render(self.data.layout, list({**self.choices, name: choice}.values()))
                self.results[name] = combined(self.run.sandbox, script, ensemble, members, classes, deadline)
        self.choices[name] = choice

    def write(self) -> None:
        folder, data = self.run.folder, self.data
        script = render(data.layout, list(self.choices.values()))
        write_text(folder / SCRIPT, script)
        # `prism predict` runs this copy, so that the user is free to edit the other.
        write_text(folder / FIT / SCRIPT, script)
        if data.rows is not None:
            write_table(prediction_table(data.rows, data.layout, self.results), folder / PREDICTION)

    def write_intervals(self) -> None:
        data = self.data
        if not data.profile.series or data.rows is None or data.X_new is None:
            return
        table = prediction_table(data.rows, data.layout, self.results)
        for name, choice in self.choices.items():
            found = intervals(choice.problem, choice.predictions, data.X_new, self.results[name][1])
            self.forecasts[name] = found
            table = pd.concat([table, found.drop(columns="value").add_prefix(f"{name}_")], axis=1)
        if any(found.shape[1] > 1 for found in self.forecasts.values()):
            write_table(table, self.run.folder / INTERVALS)
        else:
            self.run.note("There are no intervals, because there is too little backtest to make them from.")

    def remove_unused_fits(self) -> None:
        used = {self.fit_file(name, pick) for name, choice in self.choices.items() for pick in choice.picks}
        for path in (self.run.folder / FIT).glob("*.pickle"):
            if path.name not in used:
                path.unlink()


def combined(
    sandbox: Sandbox,
    script: str,
    ensemble: int,
    members: list[Any],
    classes: int,
    deadline: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The members' blend, before and after postprocessing."""
    payload = {"script": script, "ensemble": ensemble, "members": members}
    value, _ = call(sandbox, "combine_job", payload, seconds=600, deadline=deadline, threads=1)
    blend, final = (
        checked_predictions(value.get(key), len(members[0]), classes) for key in ("blend", "predictions")
    )
    return blend, final
