"""The metrics of real tasks, each as an error: 0 is perfect, and lower is better.

They share no code with the agent's metrics, so that a fault there cannot hide in both.
"""

from __future__ import annotations

import numpy as np

PROBABILITY_METRICS = ("roc_auc", "log_loss")
CLASS_METRICS = (*PROBABILITY_METRICS, "accuracy", "balanced_accuracy", "macro_f1")
METRICS = (*CLASS_METRICS, "rmse", "rmsle", "mae", "r2", "mase")
LEAST_PROBABILITY = 1e-15


def error(metric: str, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Classes are codes from 0, and probabilities have a column for each. `weights` are MASE's."""
    from sklearn import metrics

    match metric:
        case "roc_auc":
            areas = [metrics.roc_auc_score(truth == code, predicted[:, code]) for code in np.unique(truth)]
            # Of two classes only the later is ranked, since 1 - p rounds very small chances into ties.
            value = 1 - (areas[1] if predicted.shape[1] == 2 else np.mean(areas))
        case "log_loss":
            value = -np.log(predicted[np.arange(len(truth)), truth].clip(LEAST_PROBABILITY)).mean()
        case "accuracy":
            value = np.mean(truth != predicted)
        case "balanced_accuracy":
            value = np.mean([np.mean(predicted[truth == code] != code) for code in np.unique(truth)])
        case "macro_f1":
            value = 1 - metrics.f1_score(truth, predicted, average="macro", zero_division=0)
        case "rmsle":
            value = error("rmse", np.log1p(truth.clip(0)), np.log1p(predicted.clip(0)))
        case "mase":
            value = np.sum(weights * np.abs(truth - predicted))
        case "mae":
            value = np.abs(truth - predicted).mean()
        case _:
            with np.errstate(over="ignore"):  # an overflow is reported as an invalid output
                squared = np.mean((truth - predicted) ** 2)
            value = squared / truth.var() if metric == "r2" else np.sqrt(squared)
    return max(float(value), 0.0)
