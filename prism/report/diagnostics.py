"""What the report shows of a delivered ensemble, from its out-of-fold predictions."""

from __future__ import annotations

from typing import Any

import numpy as np

from prism.ensemble.members import Ensemble
from prism.run.context import RunContext
from prism.trials.jobs import JobFailed, call, checked_predictions, shipped
from prism.trials.journal import Trial
from prism.trials.runner import fold_data
from prism.validation.task import Task

PLOTTED_POINTS = 600
SHUFFLED_ROWS = 12_000
MOST_SHUFFLED_COLUMNS = 200


def estimate(ensemble: Ensemble) -> dict[str, Any]:
    """The score with its spread over folds, the trivial baseline, and the errors to plot."""
    task, predictions = ensemble.task, ensemble.predictions
    if not task.folds:
        return {"score": None, "spread": None, "fold_scores": [], "baseline": None}
    baseline = task.score(task.trivial_predictions)
    if predictions is None and ensemble.members:
        return {"score": None, "spread": None, "fold_scores": [], "baseline": baseline}
    predictions = task.trivial_predictions if predictions is None else predictions
    scores = task.fold_scores(predictions)
    figures = {
        "score": ensemble.estimate(predictions),
        "optimism": ensemble.optimism,
        "spread": float(np.std(scores, ddof=1)) if len(scores) > 1 else None,
        "fold_scores": scores,
        "baseline": baseline,
    }
    once = np.sort(np.unique(task.positions, return_index=True)[1])
    if task.classes:
        counts = np.zeros((task.classes, task.classes), dtype=int)
        np.add.at(counts, (task.truth[once], predictions[once].argmax(axis=1)), 1)
        return {**figures, "confusion": {"classes": list(task.target.classes), "counts": counts.tolist()}}
    shown = once[:: -(-len(once) // PLOTTED_POINTS)]
    return {
        **figures,
        "residuals": {"truth": task.truth[shown].tolist(), "predicted": predictions[shown].tolist()},
    }


def importance(run: RunContext, task: Task, trial: Trial, deadline: float) -> dict[str, Any] | None:
    """How much one pipeline's loss rises on held-out rows when a column is shuffled, as a share of the
    trivial prediction's loss. None if there was no time."""
    fixed = {task.ctx["time"], *task.ctx["entities"]}
    columns = [name for name in task.X.columns if name not in fixed][:MOST_SHUFFLED_COLUMNS]
    if not columns:
        return None
    *training, X_valid = fold_data(task, 0)
    rows = min(len(X_valid), 1000, SHUFFLED_ROWS // len(columns))
    chosen = np.linspace(0, len(X_valid) - 1, rows).astype(int)
    payload = {
        "blocks": shipped(trial.pipeline.blocks),
        "ctx": {**task.ctx, "threads": 1},
        "columns": columns,
        "data": [*training, X_valid.iloc[chosen].reset_index(drop=True)],
    }
    try:
        limit = 2 + 4 * trial.fold_seconds
        value, _ = call(run.sandbox, "shuffle_job", payload, seconds=limit, deadline=deadline, threads=1)
        stacked = checked_predictions(value.get("predictions"), rows * (len(columns) + 1), task.classes)
    except JobFailed:
        return None
    truth = task.truth[chosen]
    plain, *shuffled = (task.metric.loss(truth, part).mean() for part in np.split(stacked, len(columns) + 1))
    rises = {
        name: float((loss - plain) / task.loss_scale) for name, loss in zip(columns, shuffled, strict=True)
    }
    ranked = sorted(rises, key=lambda name: -rises[name])
    return {"trial": trial.id, "columns": [{"column": name, "rise": rises[name]} for name in ranked]}
