"""From a user's table to typed columns, and from predictions back to a table.

A layout is the plain description of both: how to read (`reading`, `verbatim`), the feature `columns`, the
`keys` to copy, the `weight` column, the `outputs` to write and, where time matters, the `history` to
make of the training table.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from prism.runtime.reading import from_frame, read_table
from profilers.errors import InputError
from profilers.parsing import NO_NUMBER, target_values, typed_frame
from profilers.series.history import history_table


def load_table(source: Any, layout: dict[str, Any], verbatim: list[str]) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return from_frame(source, verbatim=verbatim)
    options = {"decimal_with": layout.get("decimal_with", {}), **layout["reading"]}
    return read_table(source, verbatim=verbatim, options=options, id_column=layout["id"])


def load_training(source: Any, layout: dict[str, Any]) -> pd.DataFrame:
    table = load_table(source, layout, layout["verbatim"])
    return history_table(table, layout["history"]) if "history" in layout else table


def load_rows(source: Any, layout: dict[str, Any]) -> pd.DataFrame:
    """The rows to predict. Text stays text even if every value in this file looks like a number."""
    text = [column["name"] for column in layout["columns"] if column["kind"] != "numeric"]
    table = load_table(source, layout, [*layout["keys"], *text])
    needed = dict.fromkeys([*layout["keys"], *(column["name"] for column in layout["columns"])])
    if missing := [name for name in needed if name not in table.columns]:
        raise InputError(f"The rows to predict lack these columns: {', '.join(map(repr, missing))}.")
    return table


def unread_cells(rows: pd.DataFrame, X: pd.DataFrame) -> list[str]:
    """A warning for each column of the rows to predict whose numbers or dates were lost in typing them."""
    warnings = []
    for name in X.select_dtypes(exclude=object):
        lost = rows[name][X[name].isna().to_numpy()].dropna().astype(str)
        if len(lost := lost[~lost.str.strip().str.lower().isin(NO_NUMBER)]):
            what = "numbers" if X[name].dtype == float else "dates"
            warnings.append(
                f"{name!r} is not readable as {what} in {len(lost):,} of the {len(rows):,} rows to predict, "
                f"so missing there. Write values such as {lost.iloc[0][:40]!r} as the training table does."
            )
    return warnings


def labelled_rows(
    table: pd.DataFrame, X: pd.DataFrame, layout: dict[str, Any], target: dict[str, Any]
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray | None]:
    """Features, target and weights of the rows that can be learned from."""
    y = target_values(table[target["name"]], target)
    usable = np.isfinite(y)
    weight = None
    if layout["weight"]:
        weight = typed_frame(table, [layout["weight"]]).iloc[:, 0].to_numpy()
        usable &= weight > 0
        weight = weight[usable] / weight[usable].mean()
    if not usable.all():
        X, y = X[usable].reset_index(drop=True), y[usable]
    return X, y.astype("int64" if target["task"] == "classification" else "float64"), weight


def sample_rows(X: pd.DataFrame, y: np.ndarray, limit: int, ctx: dict[str, Any]) -> np.ndarray:
    """Positions of about `limit` rows: the latest if time matters, else random ones with every class."""
    if limit >= len(y):
        return np.arange(len(y))
    if ctx["time"]:
        return np.sort(np.argsort(X[ctx["time"]].to_numpy(), kind="stable")[-limit:])
    order = np.random.default_rng(ctx["seed"]).permutation(len(y))
    keep = np.arange(len(y)) < limit
    if ctx["task"] == "classification":
        keep |= pd.Series(y[order]).groupby(y[order]).cumcount().to_numpy() < 10
    return np.sort(order[keep])


def prediction_table(
    rows: pd.DataFrame, layout: dict[str, Any], results: dict[str, tuple[np.ndarray, np.ndarray]]
) -> pd.DataFrame:
    """The keys, then the outputs. `results` holds each target's blend, before and after postprocessing."""
    columns: dict[str, Any] = {name: rows[name].to_numpy() for name in layout["keys"]}
    for output in layout["outputs"]:
        blend, final = results[output["target"]]
        if output["holds"] == "label":
            columns[output["name"]] = np.array(output["classes"], dtype=object)[final.argmax(axis=1)]
        elif output["holds"] == "probability":
            columns[output["name"]] = (final if output["adjusted"] else blend)[:, output["position"]]
        else:
            columns[output["name"]] = final
    table = pd.DataFrame(columns)
    return as_submission(table, **layout["submission"]) if "submission" in layout else table


def as_submission(
    table: pd.DataFrame, header: list[str], renamed: dict[str, str], numbered: dict[str, int]
) -> pd.DataFrame:
    """In a sample submission's columns. A class that the training rows lack has a probability of zero."""
    table = table.rename(columns=renamed)
    for name, first in numbered.items():
        table[name] = np.arange(len(table)) + first
    return table.reindex(columns=list(dict.fromkeys([*header, *table.columns])), fill_value=0.0)
