"""Fit an ensemble for each target and predict with it: what `pipeline.py` does."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from prism.runtime.postprocess import adjust
from prism.runtime.reading import write_table
from prism.runtime.stages import Member, Step
from prism.runtime.tables import (
    labelled_rows,
    load_rows,
    load_training,
    prediction_table,
    sample_rows,
    unread_cells,
)
from profilers.errors import InputError
from profilers.parsing import typed_frame


class Share(NamedTuple):
    """A pipeline's place in the ensemble. `rows` limits how many training rows it is fitted on."""

    weight: float
    steps: list[Step]
    threads: int = 1
    rows: int | None = None


class Ensemble(NamedTuple):
    """One target's pipelines and postprocessing. Without any pipeline, `trivial` is predicted."""

    target: dict[str, Any]
    shares: list[Share]
    adjustments: list[tuple[Step, dict[str, Any]]]
    trivial: float | list[float]
    ctx: dict[str, Any]


def fit_share(ensemble: Ensemble, share: Share, X: pd.DataFrame, y: np.ndarray, weight: Any) -> Member:
    if share.rows is not None:
        keep = sample_rows(X, y, share.rows, ensemble.ctx)
        X, y, weight = X.iloc[keep], y[keep], None if weight is None else weight[keep]
    return Member(share.steps, {**ensemble.ctx, "threads": share.threads}).fit(X, y, weight)


def repeated(value: float | list[float], rows: int) -> np.ndarray:
    return np.repeat(np.array([value], dtype="float64"), rows, axis=0)


def combine(ensemble: Ensemble, predictions: list[np.ndarray], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean of the pipelines' predictions, before and after postprocessing."""
    if not ensemble.shares:
        return repeated(ensemble.trivial, rows), repeated(ensemble.trivial, rows)
    final = blend = np.average(predictions, axis=0, weights=[share.weight for share in ensemble.shares])
    for step, state in ensemble.adjustments:
        final = adjust(step, state, ensemble.ctx, final)
    return blend, final


def fit_and_predict(layout: dict[str, Any], ensembles: list[Ensemble], train: Any, test: Any) -> pd.DataFrame:
    from threadpoolctl import threadpool_limits

    table, rows = load_training(train, layout), load_rows(test, layout)
    if "doubt" in rows.attrs:
        print(f"Warning: took {rows.attrs['decimal']!r} for the decimal mark of {test}.", file=sys.stderr)
    features, X_new = typed_frame(table, layout["columns"]), typed_frame(rows, layout["columns"])
    for message in unread_cells(rows, X_new):
        print(f"Warning: {message}", file=sys.stderr)
    results = {}
    for ensemble in ensembles:
        X, y, weight = labelled_rows(table, features, layout, ensemble.target)
        predictions = []
        for share in ensemble.shares:
            for step in share.steps:
                step.block()  # Loads the block's libraries, so that the limit below reaches them.
            with threadpool_limits(share.threads):
                predictions.append(fit_share(ensemble, share, X, y, weight).predict(X_new))
        results[ensemble.target["name"]] = combine(ensemble, predictions, len(rows))
    return prediction_table(rows, layout, results)


def command_line(layout: dict[str, Any], ensembles: list[Ensemble]) -> None:
    try:
        if len(sys.argv) != 4:
            raise InputError("expected three arguments: TRAIN TEST OUT.csv")
        write_table(fit_and_predict(layout, ensembles, sys.argv[1], sys.argv[2]), sys.argv[3])
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
