"""Carry out a recipe: what its `pipeline.py` does.

A layout is the plain description of the tables: how to read them (`reading`, `id`, `join`, `missing`,
`verbatim`), the `task` and `targets`, the `numeric`, `categorical` and `other` columns that are used, the
`keys` to copy, the `weight` column, and whether to write `proba`bilities.
"""

from __future__ import annotations

import operator
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from prism.runtime.reading import from_frame, read_table, write_table
from profilers.errors import InputError

COMPARISONS = {"min": operator.ge, "max": operator.le, "above": operator.gt, "below": operator.lt}


class NotNumeric(InputError):
    def __init__(self, column: str, value: str) -> None:
        super().__init__(
            f"{column!r} must be numeric, but holds {value!r}. Filter such rows out, list the value under "
            "`missing`, or make the column categorical."
        )
        self.column = column


def table_names(source: Any) -> list[str]:
    """The tables of an SQLite file; none for anything else."""
    if isinstance(source, pd.DataFrame) or not Path(source).is_file():
        return []
    try:
        with closing(sqlite3.connect(f"{Path(source).resolve().as_uri()}?immutable=1", uri=True)) as database:
            found = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            return [name for (name,) in found if not name.startswith("sqlite_")]
    except sqlite3.Error:
        return []


def joined(source: Any, names: list[str], layout: dict[str, Any]) -> pd.DataFrame:
    """Each table is joined to those before it, on the keys that both have."""
    join = layout["join"]
    verbatim = [*layout["verbatim"], *join["on"]]
    table, *others = (read_table(source, verbatim=verbatim, options={"table": name}) for name in names)
    for name, other in zip(names[1:], others, strict=True):
        keys = [key for key in join["on"] if key in table and key in other]
        if not keys:
            raise InputError(f"The table {name!r} shares none of {join['on']} with the tables before it.")
        table = table.merge(other, on=keys, how=join["how"], suffixes=("", f".{name}"))
    return table


def load(source: Any, layout: dict[str, Any]) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        table = from_frame(source, verbatim=layout["verbatim"])
    elif layout["join"] and len(names := table_names(source)) > 1:
        table = joined(source, layout["join"]["tables"] or names, layout)
    else:
        options = layout["reading"]
        table = read_table(source, verbatim=layout["verbatim"], options=options, id_column=layout["id"])
    for name in set(layout["verbatim"]).intersection(table.columns).difference(layout["keys"]):
        if set(layout["missing"] or ()) - {""}:
            table[name] = table[name].mask(meets(table[name], values=layout["missing"]))
    return table


def as_numbers(column: pd.Series) -> pd.Series:
    """Floats, and NaN for what is not a number."""
    try:
        return column.astype("float64")
    except (TypeError, ValueError):
        return pd.to_numeric(column, errors="coerce").astype("float64")


def holds_numbers(column: pd.Series) -> bool:
    return column.dtype.kind != "M" and bool(as_numbers(column.dropna()).notna().all())


def meets(column: pd.Series, values: list[Any] | None = None, **bounds: Any) -> np.ndarray:
    """Whether each cell is within the bounds and among the values. A bound that is text is a date."""
    result = np.ones(len(column), dtype=bool)
    for key, bound in bounds.items():
        if isinstance(bound, str):
            days = pd.to_datetime(column, errors="coerce", utc=True, format="ISO8601").dt.normalize()
            result &= COMPARISONS[key](days, pd.Timestamp(bound, tz="UTC")).to_numpy()
        else:
            result &= COMPARISONS[key](as_numbers(column), bound).to_numpy()
    if values is not None:
        found = column.astype(str).isin([str(value) for value in values])
        numbers = as_numbers(pd.Series(values, dtype=object)).dropna()
        if column.dtype.kind != "O":
            found |= column.isin(numbers)
        elif any(not isinstance(value, str) for value in values):
            found |= as_numbers(column).isin(numbers)
        result &= found.to_numpy()
    return result


def passes(column: pd.Series, invert: bool = False, missing: str = "keep", **terms: Any) -> np.ndarray:
    """One filter: whether each row stays."""
    return np.where(column.isna(), missing == "keep", meets(column, **terms) != invert)


def numeric_column(column: pd.Series) -> pd.Series:
    numbers = as_numbers(column)
    if len(wrong := column[column.notna() & ~np.isfinite(numbers)]):
        raise NotNumeric(str(column.name), str(wrong.iloc[0])[:40])
    return numbers


def class_labels(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The labels as spelled, in scikit-learn's order (numbers by value), and each row's position in them."""
    ordered = as_numbers(column) if holds_numbers(column) else column
    _, first, codes = np.unique(ordered.to_numpy(), return_index=True, return_inverse=True)
    return column.to_numpy(dtype=object)[first], codes


class RecipeFit:
    """The recipe's steps, fitted on rows that have passed its filters. `blocks` are its pinned blocks."""

    def __init__(self, layout: dict[str, Any], preparation: Any, estimator: Any, blocks: Any = None) -> None:
        self.layout, self.preparation, self.estimator, self.blocks = layout, preparation, estimator, blocks
        self.labels: dict[str, np.ndarray] = {}

    def typed(self, table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        names = [*self.layout["numeric"], *self.layout["categorical"], *self.layout["other"]]
        if absent := [name for name in (*keys, *names) if name not in table]:
            raise InputError(f"The rows to predict lack these columns: {', '.join(map(repr, absent))}.")
        columns = {}
        for name in names:
            column = table[name].reset_index(drop=True)
            if name in self.layout["numeric"]:
                column = numeric_column(column)
            elif name in self.numbered:
                # Where categories are numbers, text is one more unknown category.
                column = as_numbers(column).mask(
                    column.notna() & as_numbers(column).isna(), sys.float_info.max
                )
            else:
                column = column.astype(str).astype(object).where(column.notna(), np.nan)
            columns[name] = column
        return pd.DataFrame(columns, index=range(len(table)))

    def target(self, column: pd.Series) -> np.ndarray:
        if self.layout["task"] == "regression":
            return numeric_column(column).to_numpy()
        self.labels[str(column.name)], codes = class_labels(column)
        return codes

    def fit(self, table: pd.DataFrame) -> RecipeFit:
        from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor

        free = [*self.layout["categorical"], *self.layout["other"]]
        self.numbered = {
            n for n in free if n in table and n not in self.layout["text"] and holds_numbers(table[n])
        }
        X = self.typed(table, [])
        y = np.column_stack([self.target(table[name]) for name in self.layout["targets"]])
        y = y[:, 0] if y.shape[1] == 1 else y
        weight = numeric_column(table[self.layout["weight"]]).to_numpy() if self.layout["weight"] else None
        if self.blocks:
            X, y, weight = self.blocks.fit_transform(X, y, weight)
        prepared = self.preparation.fit_transform(X)
        extra = {} if weight is None else {"sample_weight": weight}
        if isinstance(by_class := getattr(self.estimator, "class_weight", None), dict):
            labels = self.labels[self.layout["targets"][0]]
            self.estimator.class_weight = {code: by_class.get(label, 1) for code, label in enumerate(labels)}
        try:
            self.estimator.fit(prepared, y, **extra)
        except ValueError:
            if y.ndim == 1:
                raise
            # This estimator cannot fit these targets together, so each gets a copy of it.
            wrapper = MultiOutputClassifier if self.labels else MultiOutputRegressor
            self.estimator = wrapper(self.estimator).fit(prepared, y, **extra)
        return self

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """The keys, then the targets or their classes' probabilities."""
        X = self.typed(table, self.layout["keys"])
        X = self.blocks.transform(X) if self.blocks else X
        prepared = self.preparation.transform(X)
        predicted = self.estimator.predict(prepared)
        predicted = self.blocks.inverse_transform(X, predicted) if self.blocks else predicted
        columns = {name: table[name].to_numpy() for name in self.layout["keys"]}
        for name, values in zip(self.layout["targets"], predicted.reshape(len(X), -1).T, strict=True):
            columns[name] = self.labels[name][values.astype(int)] if self.labels else values
            if self.layout["proba"]:
                shares = self.estimator.predict_proba(prepared).T
                for code, share in zip(self.estimator.classes_, shares, strict=True):
                    columns[f"{name}_{self.labels[name][code]}"] = share
        return pd.DataFrame(columns)


def run_recipe(layout: dict[str, Any], fit: Callable[[pd.DataFrame], RecipeFit]) -> None:
    from threadpoolctl import threadpool_limits

    try:
        if len(sys.argv) != 4:
            raise InputError("expected three arguments: TRAIN TEST OUT.csv")
        # With more threads sums are taken in another order, and the last digits change.
        with threadpool_limits(1):
            write_table(fit(load(sys.argv[1], layout)).predict(load(sys.argv[2], layout)), sys.argv[3])
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
