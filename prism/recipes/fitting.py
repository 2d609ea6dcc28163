"""Fit a recipe's script in the sandbox, and cross-validate it."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from prism.ensemble.greedy import Greedy
from prism.ensemble.members import Ensemble
from prism.recipes.check import Plan
from prism.report.diagnostics import estimate
from prism.run.context import RunContext
from prism.runtime.recipe import as_numbers, class_labels
from prism.sandbox.job import Sandbox
from prism.trials.jobs import JobFailed, call, checked_predictions
from prism.validation.folds import Fold, Split
from prism.validation.metrics import METRICS, metric_named
from prism.validation.sizing import SPLITS
from prism.validation.splitters import Shuffled
from prism.validation.task import Task
from profilers.model import Target, TaskKind

# The user asked for the predictions, so the score gets only this share of the budget.
VALIDATION_SHARE = 0.2


class Fitted(NamedTuple):
    predictions: pd.DataFrame | None
    saved: bytes | None
    seconds: float


def fit_script(
    sandbox: Sandbox, payload: dict[str, Any], seconds: float, deadline: float | None = None
) -> Fitted:
    # One thread, as in the script: with more, sums are taken in another order.
    value, took = call(sandbox, "recipe_job", payload, seconds=seconds, deadline=deadline, threads=1)
    predictions, saved, rows = value.get("predictions"), value.get("fit"), payload["rows"]
    if rows is not None and not (isinstance(predictions, pd.DataFrame) and len(predictions) == len(rows)):
        raise JobFailed("error", "Expected one prediction for each row.")
    return Fitted(predictions, saved if isinstance(saved, bytes) else None, took)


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


def _out_of_fold(run: RunContext, plan: Plan, tasks: list[Task], seconds: float) -> list[np.ndarray]:
    layout = {"keys": [], "proba": METRICS[plan.layout["metric"]].probabilities}
    hidden = plan.rows.drop(columns=plan.layout["targets"])

    def predict(fold: Fold) -> list[np.ndarray]:
        rows = {"table": plan.rows.iloc[fold.train], "rows": hidden.iloc[fold.valid]}
        payload = {"script": plan.script, "layout": layout, **rows}
        table = fit_script(run.sandbox, payload, seconds, run.clock.deadline).predictions
        return [_values(table, task) for task in tasks]

    with ThreadPoolExecutor(run.sandbox.slots) as pool:
        try:
            by_fold = list(pool.map(predict, tasks[0].folds))
        except KeyboardInterrupt:
            run.sandbox.cancel()
            raise
    return [np.concatenate(parts) for parts in zip(*by_fold, strict=True)]


def estimates(run: RunContext, plan: Plan, tasks: list[Task], fit_seconds: float) -> list[dict[str, Any]]:
    """Each target's score and errors. The score is None, with a note, if it cannot be had."""
    allowed = min(VALIDATION_SHARE * run.clock.budget, run.clock.remaining)
    if not tasks[0].folds:
        cause = "there are too few rows"
    elif fit_seconds * len(tasks[0].folds) / run.sandbox.slots > allowed:
        cause = "that would take too much of the budget"
    else:
        run.progress("Cross-validating the recipe")
        try:
            found = zip(tasks, _out_of_fold(run, plan, tasks, 2 * allowed), strict=True)
            return [estimate(Ensemble(task, predictions=values)) for task, values in found]
        except JobFailed as failure:
            cause = f"a fold failed ({last_line(failure)})"
    run.note(f"The recipe was not cross-validated, because {cause}.")
    return [{"score": None, "spread": None, "fold_scores": [], "baseline": None} for _ in tasks]


def last_line(failure: JobFailed) -> str:
    return str(failure).strip().rpartition("\n")[2][:300]
