"""DARE-Bench's score for one prediction file.

It is as strict as the benchmark's own: both files are read with pandas' defaults, keys are joined as they
are spelled, and nothing is de-duplicated.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, r2_score

from evaluation.model import Score
from evaluation.tables import ID


def all_equal(truth: pd.Series, predicted: pd.Series) -> float:
    return float((truth.to_numpy(object) == predicted.to_numpy(object)).all())


def all_close(truth: pd.Series, predicted: pd.Series) -> float:
    return float(np.allclose(truth.to_numpy(float), predicted.to_numpy(float)))


def macro_f1(truth: pd.Series, predicted: pd.Series) -> float:
    return float(f1_score(truth, predicted, average="macro", zero_division=0))


def clipped_r2(truth: pd.Series, predicted: pd.Series) -> float:
    value = float(r2_score(truth, predicted))
    return min(value, 1.0) if value > 0 else 0.0  # also for NaN, the R² of a single row


METRICS: dict[str, Callable[[pd.Series, pd.Series], float]] = {
    "class-IF": all_equal,
    "class-MM": macro_f1,
    "reg-IF": all_close,
    "reg-MM": clipped_r2,
    "time-XF": clipped_r2,
    "time-CF": clipped_r2,
}


def score_file(prediction: Path, labels: Path, targets: Sequence[str], task_type: str) -> Score:
    """The mean over targets; a target that is missing or cannot be scored counts 0."""
    if not prediction.is_file():
        return Score(0.0, False, "no prediction.csv")
    truth = pd.read_csv(labels)
    try:
        predicted = pd.read_csv(prediction)
    except ValueError as error:
        return Score(0.0, False, f"unreadable prediction.csv: {error}")
    by_id = ID in truth and task_type != "time-CF"
    keys = [ID] if by_id else [name for name in truth if name not in targets]
    if missing := [name for name in keys if name not in predicted]:
        return Score(0.0, False, f"key column missing: {', '.join(missing)}")
    try:
        pairs = _with_position(truth, keys).merge(_with_position(predicted, keys), on=list(range(len(keys))))
    except ValueError:
        return Score(0.0, False, "keys do not match: their type differs from the test file's")
    if len(pairs) != len(truth):
        return Score(0.0, False, f"keys do not match: {len(pairs)} rows joined, for {len(truth)} labels")
    truth, predicted = truth.iloc[pairs["position_x"]], predicted.iloc[pairs["position_y"]]
    total, faults = 0.0, []
    for target in targets:
        if target not in predicted:
            faults.append(f"target column missing: {target}")
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                total += METRICS[task_type](truth[target], predicted[target])
        except (ValueError, TypeError) as error:
            faults.append(f"unusable values: {target}: {str(error).splitlines()[0]}")
    return Score(total / len(targets), not faults, "; ".join(faults))


def _with_position(frame: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """The keys under numbers for names, so that no column of the user's can clash with ours."""
    return frame[list(keys)].set_axis(range(len(keys)), axis=1).assign(position=range(len(frame)))
