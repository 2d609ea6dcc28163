"""Cross-validate a recipe's script."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import cast

import numpy as np
import pandas as pd

from prism.ensemble.greedy import Greedy
from prism.export.solution import run_recipe
from prism.recipes.check import Plan
from prism.run.context import RunContext
from prism.runtime.recipe import as_numbers, class_labels
from prism.trials.jobs import JobFailed, checked_predictions
from prism.validation.folds import Fold, Split
from prism.validation.metrics import METRICS, metric_named
from prism.validation.sizing import SPLITS
from prism.validation.splitters import Shuffled
from prism.validation.task import Task
from profilers.model import Target, TaskKind

# The user asked for the predictions, so the score gets only this share of the budget.
VALIDATION_SHARE = 0.2


def tasks_of(run: RunContext, plan: Plan) -> list[Task]:
    """One for each target. They share their folds, since the targets are fitted together."""
    layout, rows, group = plan.layout, plan.rows, run.settings.group
    weight = as_numbers(rows[layout["weight"]]).to_numpy() if layout["weight"] else None
    groups = pd.factorize(rows[group], use_na_sentinel=False)[0] if group else None
    kind = f"grouped by {group!r}" if group else ""
    tasks: list[Task] = []
    for name in layout["targets"]:
        labels, y = np.array([]), as_numbers(rows[name]).to_numpy()
        if layout["task"] == "classification":
            labels, y = class_labels(rows[name])
        metric = metric_named(layout["metric"])
        target = Target(name, cast(TaskKind, layout["task"]), metric.name, len(y), tuple(map(str, labels)))
        splitter = tasks[0].splitter if tasks else Shuffled(y, len(labels), run.settings.seed, groups, kind)
        folds, text = splitter.split(SPLITS)
        split = Split(folds, f"{text}, on the rows that pass the filters")
        tasks.append(Task(target, metric, splitter, split, Greedy(), rows, y, weight, len(y)))
    return tasks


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
    hidden = plan.rows.drop(columns=plan.layout["targets"])

    def predict(fold: Fold) -> list[np.ndarray]:
        rows = {"table": plan.rows.iloc[fold.train], "rows": hidden.iloc[fold.valid]}
        payload = {"script": script, "layout": layout, **rows}
        table = run_recipe(run.sandbox, payload, run.clock.deadline, seconds).predictions
        return [_values(table, task) for task in tasks]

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
    allowed = min(VALIDATION_SHARE * run.clock.budget, run.clock.remaining)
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
