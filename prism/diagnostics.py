"""What the report shows of a delivered ensemble, from its out-of-fold predictions."""

from __future__ import annotations

from typing import Any

import numpy as np

from prism.choice import Choice
from prism.context import RunContext
from prism.jobs import JobFailed, call, checked_predictions, shipped
from prism.journal import Trial
from prism.problem import Problem
from prism.trials import fold_data

PLOTTED_POINTS = 600
SHUFFLED_ROWS = 12_000
MOST_SHUFFLED_COLUMNS = 200


def estimate(choice: Choice) -> dict[str, Any]:
    """The score with its spread over folds, the trivial baseline, and the errors to plot."""
    problem, predictions = choice.problem, choice.predictions
    if not problem.folds:
        return {"score": None, "spread": None, "fold_scores": [], "baseline": None}
    baseline = problem.score(problem.trivial_predictions)
    if predictions is None and choice.picks:
        return {"score": None, "spread": None, "fold_scores": [], "baseline": baseline}
    predictions = problem.trivial_predictions if predictions is None else predictions
    scores = problem.fold_scores(predictions)
    figures = {
        "score": problem.score(predictions),
        "spread": float(np.std(scores, ddof=1)) if len(scores) > 1 else None,
        "fold_scores": scores,
        "baseline": baseline,
    }
    once = np.sort(np.unique(problem.positions, return_index=True)[1])
    if problem.classes:
        counts = np.zeros((problem.classes, problem.classes), dtype=int)
        np.add.at(counts, (problem.truth[once], predictions[once].argmax(axis=1)), 1)
        return {**figures, "confusion": {"classes": list(problem.target.classes), "counts": counts.tolist()}}
    shown = once[:: -(-len(once) // PLOTTED_POINTS)]
    return {
        **figures,
        "residuals": {"truth": problem.truth[shown].tolist(), "predicted": predictions[shown].tolist()},
    }


def importance(run: RunContext, problem: Problem, trial: Trial, deadline: float) -> dict[str, Any] | None:
    """How much one pipeline's loss rises on held-out rows when a column is shuffled, as a share of the
    trivial prediction's loss. None if there was no time."""
    fixed = {problem.ctx["time"], *problem.ctx["entities"]}
    columns = [name for name in problem.X.columns if name not in fixed][:MOST_SHUFFLED_COLUMNS]
    if not columns:
        return None
    X, y, weight, X_valid = fold_data(problem, 0)
    rows = min(len(X_valid), 1000, SHUFFLED_ROWS // len(columns))
    chosen = np.linspace(0, len(X_valid) - 1, rows).astype(int)
    payload = {
        "blocks": shipped(trial.pipeline.blocks),
        "ctx": {**problem.ctx, "threads": 1},
        "columns": columns,
        "X": X,
        "y": y,
        "weight": weight,
        "X_valid": X_valid.iloc[chosen].reset_index(drop=True),
    }
    try:
        limit = 2 + 4 * trial.fold_seconds
        value, _ = call(run.sandbox, "shuffle_job", payload, seconds=limit, deadline=deadline, threads=1)
        stacked = checked_predictions(value.get("predictions"), rows * (len(columns) + 1), problem.classes)
    except JobFailed:
        return None
    truth = problem.truth[chosen]
    plain, *shuffled = (
        problem.metric.loss(truth, part).mean() for part in np.split(stacked, len(columns) + 1)
    )
    rises = {
        name: float((loss - plain) / problem.loss_scale) for name, loss in zip(columns, shuffled, strict=True)
    }
    ranked = sorted(rises, key=lambda name: -rises[name])
    return {"trial": trial.id, "columns": [{"column": name, "rise": rises[name]} for name in ranked]}
