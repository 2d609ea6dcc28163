from typing import Any

from prism.ensemble.members import Ensemble
from prism.export.delivery import Delivery
from prism.report.diagnostics import estimate


def target_record(ensemble: Ensemble, delivery: Delivery) -> dict[str, Any]:
    task, metric = ensemble.task, ensemble.task.metric
    chosen = [
        {
            "trial": member.trial,
            "weight": member.weight,
            "threads": member.threads,
            "rows": member.rows or task.total_rows,
            "blocks": [block.key for block in member.pipeline.blocks],
            "fit": delivery.fit_file(task.name, member),
        }
        for member in ensemble.members
    ]
    return {
        "name": task.name,
        "task": task.target.task,
        "metric": metric.name,
        "metric_label": metric.label,
        "higher_is_better": metric.higher_is_better,
        "validation": task.validation,
        "rows": task.total_rows,
        "searched_rows": len(task.y),
        **estimate(ensemble),
        "members": chosen,
        "adjustments": [block.key for block, _ in ensemble.adjustments],
        "importance": None,
        "spec": task.target.spec(),
        "trivial": task.trivial().tolist(),
    }
