"""How the peers suit a task's metric: what they fit, and which columns they hand in.

It imports nothing from this project, because AutoGluon's environment loads it too.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

PROBABILITY_METRICS = ("roc_auc", "log_loss")


def to_fit(
    column: pd.Series, metric: str, train: Path, spelled: Callable[[Path, str], pd.DataFrame]
) -> pd.Series:
    """The known targets, indexed by their rows' positions. `spelled` reads a column as the file has it."""
    if metric in PROBABILITY_METRICS:
        # pandas takes a class such as "None" for a blank, and it would get no probability.
        column = spelled(train, str(column.name))[column.name]
        column = column.mask(column.eq(""))
    known = column.reset_index(drop=True).dropna()
    return np.log1p(known.clip(lower=0)) if metric == "rmsle" else known


def predicted(model: Any, rows: pd.DataFrame, target: str, metric: str) -> dict[str, np.ndarray]:
    """The columns of prediction.csv for one target."""
    if metric in PROBABILITY_METRICS:
        chances = model.predict_proba(rows)
        if not isinstance(chances, pd.DataFrame):
            chances = pd.DataFrame(chances, columns=model.classes_)
        return {f"{target}_{label}": column.to_numpy() for label, column in chances.items()}
    values = np.asarray(model.predict(rows))
    return {target: np.expm1(values) if metric == "rmsle" else values}


def autogluon_metric(metric: str, kind: str) -> str:
    """AutoGluon's name for the metric. RMSLE is the RMSE of the logarithms that `to_fit` gives."""
    if (metric, kind) == ("roc_auc", "multiclass"):
        return "roc_auc_ovr_macro"
    return {"macro_f1": "f1_macro", "rmsle": "rmse"}.get(metric, metric)
