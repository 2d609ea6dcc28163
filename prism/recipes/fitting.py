"""Cross-validate a recipe's script."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from prism.export.solution import run_recipe
from prism.recipes.check import Plan
from prism.run.context import RunContext
from prism.runtime.recipe import as_numbers
from prism.trials.jobs import JobFailed, checked_predictions
from prism.validation.folds import Fold
from prism.validation.metrics import METRICS
from prism.validation.task import Task

# The user asked for the predictions, so the score gets only this share of the budget.
VALIDATION_SHARE = 0.2


def _values(table: pd.DataFrame, task: Task) -> np.ndarray:
    """A prediction table's columns for one target, as the metrics take them."""
    name, classes = task.name, task.target.classes
    if not classes:
        values = as_numbers(table[name]).to_numpy()
    elif task.metric.probabilities:
        values = table.reindex(columns=[f"{name}_{label}" for label in classes], fill_value=0).to_numpy(float)
    else:
        values = (table[name].to_numpy(str)[:, None] == np.array(classes)).astype(float)
    return checked_predictions(values, len(table), len(classes))


def _out_of_fold(
    run: RunContext, plan: Plan, script: str, tasks: list[Task], seconds: float
) -> list[np.ndarray]:
    layout = {"keys": [], "proba": METRICS[plan.layout["metric"]].probabilities}
    table = tasks[0].X
    hidden = table.drop(columns=plan.layout["targets"])

    def predict(fold: Fold) -> list[np.ndarray]:
        rows = {"table": table.iloc[fold.train], "rows": hidden.iloc[fold.valid]}
        payload = {"script": script, "layout": layout, **rows}
        found = run_recipe(run.sandbox, payload, run.budget.deadline, seconds).predictions
        return [_values(found, task) for task in tasks]

    with ThreadPoolExecutor(run.sandbox.slots) as pool:
        try:
            by_fold = list(pool.map(predict, tasks[0].folds))
        except KeyboardInterrupt:
            run.sandbox.cancel()
            raise
    return [np.concatenate(parts) for parts in zip(*by_fold, strict=True)]


def cross_validated(
    run: RunContext, plan: Plan, script: str, tasks: list[Task], fit_seconds: float
) -> list[np.ndarray] | None:
    """Each target's out-of-fold predictions; None, with a note, if they cannot be had."""
    allowed = min(VALIDATION_SHARE * run.budget.seconds, run.budget.remaining)
    if not tasks[0].folds:
        cause = "there are too few rows"
    elif fit_seconds * len(tasks[0].folds) / run.sandbox.slots > allowed:
        cause = "that would take too much of the budget"
    else:
        run.progress("Cross-validating the recipe")
        try:
            return _out_of_fold(run, plan, script, tasks, 2 * allowed)
        except JobFailed as failure:
            cause = f"a fold failed ({failure.cause})"
    run.note(f"The recipe was not cross-validated, because {cause}.")
    return None
