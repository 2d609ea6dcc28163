"""Read a file or a DataFrame under a schema, and type its columns."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from prism.data.schema import Schema, Spec
from prism.run.context import Source
from prism.run.settings import Settings
from prism.runtime.reading.cells import Verbatim, from_frame, without_words
from prism.runtime.reading.files import read_file
from prism.runtime.reading.model import Like, Table
from prism.runtime.steps import Training
from profilers.batches import batch_warnings
from profilers.errors import InputError
from profilers.names import listed
from profilers.parsing import NO_NUMBER, parse_numbers, target_values, typed_frame
from profilers.series.history import history_table, with_time_index
from profilers.structure.units import split_units


class Typed(NamedTuple):
    """A table as it was read, its typed features, and warnings of the cells that were lost in typing."""

    table: pd.DataFrame
    X: pd.DataFrame
    warnings: tuple[str, ...] = ()


def stated_schema(settings: Settings) -> Schema:
    """What the options say, before any file is read."""
    verbatim = filter(None, (*settings.target, settings.id, settings.group, *settings.entity))
    return Schema(settings.reading, settings.id, tuple(verbatim), weight=settings.weight)


def read_source(
    source: Source, schema: Schema, verbatim: Verbatim | None = None, like: Like | None = None
) -> Table:
    """The cells, untyped. The schema's `verbatim` columns stay text, unless others are given."""
    verbatim = schema.verbatim if verbatim is None else verbatim
    if isinstance(source, pd.DataFrame):
        if schema.history:
            source = with_time_index(source, schema.history["time"]["name"])
        table = Table(from_frame(source, verbatim))
    else:
        options = {"decimal_with": schema.decimal_with, "join": schema.join, "like": like, **schema.reading}
        table = read_file(source, verbatim, options, schema.id)
    if schema.missing and set(schema.missing) - {""}:
        for name in set(schema.verbatim).intersection(table.frame.columns).difference(schema.keys):
            table.frame[name] = without_words(table.frame[name], schema.missing)
    return table


def read_to_predict(
    source: Source, schema: Schema, verbatim: Verbatim | None = None, known: Collection[str] | None = None
) -> Table:
    """The cells of a table to predict: each of its rows, in its order. `known` are the training table's
    columns, if the schema has yet to choose among them."""
    names = [*schema.keys, *(spec["name"] for spec in schema.columns)] if known is None else list(known)
    table = read_source(source, schema, verbatim, Like(names, schema.training_file, schema.id))
    if len(names) > 1 and known is not None and not table.frame.columns.isin([*names, schema.id]).any():
        raise InputError(
            f"The table to predict has none of the training table's columns, such as {listed(names)}. Its "
            f"header was read as {listed(list(table.frame))}."
        )
    return table


def with_training_file(schema: Schema, source: Source, table: Table) -> Schema:
    form = table.format
    delimited = form.kind == "csv" and not isinstance(source, pd.DataFrame)
    return replace(
        schema, training_file=form, decimal_with={form.separator: form.decimal} if delimited else {}
    )


def read_training(source: Source, schema: Schema) -> Typed:
    """A training table for a finished run, as its history where time matters."""
    table = read_source(source, schema)
    used = [spec["name"] for spec in (*schema.columns, *schema.target_columns)]
    used += schema.split["extra"] if schema.split else []
    require_all([*used, *filter(None, [schema.weight])], table.frame, "training rows")
    frame = history_table(table.frame, schema.history) if schema.history else table.frame
    return typed_training(frame, schema, table.format.decimal)


def typed_training(frame: pd.DataFrame, schema: Schema, decimal: str) -> Typed:
    X = typed_frame(frame, schema.columns, decimal)
    if name := schema.weight:
        weights = parse_numbers(frame[name], {"decimal": decimal})
        if bad := int((~(weights >= 0)).sum()):
            raise InputError(f"The weight column {name!r} has {bad} blank, negative or non-numeric values.")
        if not weights.any():
            raise InputError(f"Every weight in {name!r} is zero.")
        frame = frame.copy(deep=False)
        frame[name] = weights
    return Typed(frame, X)


def read_rows(source: Source, schema: Schema, reading: Mapping[str, Any] | None = None) -> Typed:
    """Rows for a finished run to predict. `reading` holds the options that were given for this file."""
    # Text stays text even if every value in this file looks like a number.
    text = [*schema.keys, *(spec["name"] for spec in schema.columns if spec["kind"] != "numeric")]

    def read(options: Mapping[str, Any]) -> Table:
        table = read_to_predict(source, replace(schema, reading=dict(options)), [*text, *schema.verbatim])
        used = (name for spec in schema.columns for name in spec.get("parts", [spec["name"]]))
        require_all([*schema.keys, *used], table.frame)
        return table

    try:
        table = read({**schema.reading, **(reading or {})})
    except InputError:
        # Options given for the training file, such as its sheet, need not suit this one.
        if not schema.reading:
            raise
        table = read(reading or {})
    if table.frame.empty:
        raise InputError("The table to predict has no rows.")
    if table.doubt:
        raise InputError(table.doubt)
    rows = typed_rows(table, schema)
    return rows._replace(warnings=(*rows.warnings, *batch_warnings(rows.X, schema.expected)))


def require_all(names: list[str], frame: pd.DataFrame, rows: str = "rows to predict") -> None:
    if missing := [name for name in dict.fromkeys(names) if name not in frame.columns]:
        raise InputError(f"The {rows} lack these columns: {', '.join(map(repr, missing))}.")


def typed_rows(table: Table, schema: Schema) -> Typed:
    rows, warnings = table.frame, list(table.warnings)
    X = typed_frame(rows, schema.columns, table.format.decimal)
    blank = X.isna()
    gapped = set(X.columns[blank.to_numpy().any(axis=0)])
    for name in (spec["name"] for spec in schema.columns if spec["kind"] not in ("categorical", "text")):
        if name not in gapped:
            continue
        lost = rows[name][blank[name].to_numpy()].dropna().astype(str)
        if len(lost := lost[~lost.str.strip().str.lower().isin(NO_NUMBER)]):
            what = "numbers" if X[name].dtype == float else "dates"
            warnings.append(
                f"{name!r} is not readable as {what} in {len(lost):,} of the {len(rows):,} rows to predict, "
                f"so missing there. Write values such as {lost.iloc[0][:40]!r} as the training table does."
            )
    return Typed(rows, X, tuple(warnings))


def with_labels(X: pd.DataFrame, table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """The features and, as labels, those other columns that the table has."""
    specs = [{"name": name, "kind": "categorical"} for name in names if name in table and name not in X]
    return pd.concat([X, typed_frame(table, specs)], axis=1) if specs else X


def labelled_rows(table: pd.DataFrame, X: pd.DataFrame, schema: Schema, target: Spec) -> Training:
    """Those training rows that can be learned from."""
    y = target_values(table[target["name"]], target)
    usable = np.isfinite(y)
    weight = units = None
    if schema.weight:
        weight = table[schema.weight].to_numpy()
        usable &= weight > 0
        weight = weight[usable] / weight[usable].mean()
    if split := schema.split:
        columns = with_labels(X, table, split["extra"])
        units = split_units(columns, split["clock"], split["groups"], split["seed"])[usable]
    if not usable.all():
        X, y = X[usable].reset_index(drop=True), y[usable]
    return Training(X, y.astype("int64" if target["task"] == "classification" else "float64"), weight, units)
