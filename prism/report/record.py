"""A target's entry in `run.json`, for a search and for a recipe alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from prism.ensemble.members import Ensemble
from prism.export.predictor import Predictor
from prism.report.diagnostics import estimate


def target_record(ensemble: Ensemble, fits: Sequence[str | None]) -> dict[str, Any]:
    """`fits` names each member's saved fit."""
    task, metric = ensemble.task, ensemble.task.metric
    predictor = Predictor.of(ensemble).to_record(task.total_rows)
    return {
        "name": task.name,
        "task": task.target.task,
        "spec": task.target.spec(),
        "metric": metric.name,
        "metric_label": metric.label,
        "higher_is_better": metric.higher_is_better,
        "validation": task.validation,
        "validation_kind": task.split.kind,
        "validation_reason": task.reason,
        "folds": [
            {"trained_rows": len(fold.train), "scored_rows": len(fold.valid), **period}
            for fold, period in zip(task.folds, task.split.periods or [{}] * len(task.folds), strict=False)
        ],
        "rows": task.total_rows,
        "searched_rows": task.searched_rows,
        "scored_rows": len(np.unique(task.positions)) if task.folds else 0,
        **estimate(ensemble),
        **predictor,
        "members": [{**member, "fit": fit} for member, fit in zip(predictor["members"], fits, strict=True)],
        "importance": None,
    }
