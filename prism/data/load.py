"""The first two steps of a run: read its tables, then profile and type them."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from prism.data.dataset import Dataset
from prism.data.kaggle import Competition, Submission
from prism.data.outputs import output_columns
from prism.data.schema import Schema
from prism.data.sources import (
    read_source,
    require_all,
    stated_schema,
    typed_rows,
    typed_training,
    with_training_file,
)
from prism.run.context import RunContext, Source
from prism.run.settings import Settings
from prism.runtime.reading.cells import AllBut, tidy_column
from prism.runtime.reading.model import Table
from prism.validation.metrics import family_of
from profilers.errors import InputError
from profilers.model import Options, Profile
from profilers.names import is_key_name, is_subject_name, require_columns
from profilers.parsing import MISSING_WORDS
from profilers.plain import is_irregular
from profilers.profiler import describe_table, guess_warnings

if TYPE_CHECKING:
    from profilers.series.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Tables:
    """A run's tables as read, before anything is known of their columns. `schema` says how they were read."""

    schema: Schema
    train: Table
    test: Table | None
    submission: Submission | None = None

    @cached_property
    def test_numbers(self) -> dict[str, pd.Series]:
        """As numbers, the test columns that were kept as text but hold numbers in both tables."""
        train, (test, form, *_) = self.train.frame, self.test or Table(pd.DataFrame())
        numbers: dict[str, pd.Series] = {}
        for name, values in test.items():
            if name in train and train[name].dtype.kind in "if" and values.dtype.kind == "O":
                plain = not values.str.contains("[._]" if form.decimal == "," else "_").any()
                values = values.mask(values.isin(MISSING_WORDS)).str.replace(form.decimal, ".")
                with suppress(ValueError):
                    numbers |= {name: values.astype("float64")} if plain else {}
        return numbers


def replaced(frame: pd.DataFrame, columns: dict[str, pd.Series]) -> pd.DataFrame:
    return pd.DataFrame({name: columns.get(name, values) for name, values in frame.items()}, copy=False)


def uses_time(settings: Settings) -> bool:
    return settings.task == "forecasting" or any(
        (settings.time, settings.horizon, settings.entity, settings.resample)
    )


def read_tables(run: RunContext, competition: Competition | None = None) -> Tables:
    return read_sources(run.train, run.test, run.settings, competition)


def read_sources(
    train: Source, test: Source | None, settings: Settings, competition: Competition | None = None
) -> Tables:
    schema = stated_schema(settings)
    training = read_source(train, schema)
    schema = with_training_file(schema, train, training)
    named = (*settings.target, *settings.drop, *settings.entity)
    require_columns(filter(None, (*named, settings.group, settings.weight, settings.time)), training.frame)
    if test is None:
        return Tables(schema, training, None)
    # The profile has yet to choose the keys, so whatever might be one keeps its spelling.
    measures = () if uses_time(settings) else measurements(training.frame)
    rows = (competition and competition.rows) or read_source(test, schema, AllBut(measures, schema.verbatim))
    require_columns(filter(None, [settings.id]), rows.frame.columns, "the table to predict")
    if rows.frame.empty:
        raise InputError("The table to predict has no rows.")
    submission = competition.submission if competition else None
    return Tables(replace(schema, rows_file=rows.format), training, rows, submission)


def measurements(train: pd.DataFrame) -> set[str]:
    """The columns of numbers that the profile cannot take for an id."""
    numbers = {name for name, dtype in train.dtypes.items() if dtype.kind in "if"}
    named = (
        name for name in numbers if name == train.columns[0] or is_key_name(name) or is_subject_name(name)
    )
    return numbers - {name for name in named if (train[name].dropna() % 1 == 0).all()}


def profile_of(tables: Tables, settings: Settings) -> tuple[Profile, Timeline | None]:
    """The timeline is None if time plays no part."""
    train, test = tables.train, tables.test
    warnings = guess_warnings(train.doubt or (test.doubt if test else None), settings.unattended)
    warnings += train.warnings
    options = Options(
        task=settings.task,
        metric=family_of(settings.metric),
        id_column=settings.id,
        group=settings.group,
        ignore=(*settings.drop, *filter(None, [settings.weight])),
        dayfirst=settings.dayfirst,
        unattended=settings.unattended,
        seed=settings.seed,
        decimals=(train.format.decimal, (test or train).format.decimal),
    )
    rows = test and replaced(test.frame, tables.test_numbers).drop(
        columns=list(settings.target), errors="ignore"
    )
    if uses_time(settings):
        from prism.data.timeline import profile_in_time

        profile, timeline = profile_in_time(train.frame, rows, settings, options)
    else:
        profile, timeline = describe_table(train.frame, settings.target, rows, options), None
    notes = [f"In the table to predict: {note[0].lower()}{note[1:]}" for note in (test.notes if test else ())]
    return replace(
        profile, warnings=(*profile.warnings, *warnings), notes=(*train.notes, *notes, *profile.notes)
    ), timeline


def profile_tables(run: RunContext, tables: Tables) -> Dataset:
    settings, train, test, submission = run.settings, tables.train, tables.test, tables.submission
    profile, timeline = profile_of(tables, settings)
    key = settings.id or profile.id_column
    keys = [key] if key and (test is None or key in test.frame.columns) else []
    if (profile.series or settings.task == "forecasting") and (test is None or not settings.id):
        from prism.data.timeline import key_columns

        keys = key_columns(timeline, settings, test and test.frame)
    if timeline and settings.horizon:
        from prism.data.future import future_rows

        test = read_source(future_rows(timeline, train.frame, settings.horizon), tables.schema, True)
    schema = replace(
        tables.schema,
        columns=tuple(column.spec() for column in profile.features),
        target_columns=tuple(target.spec() for target in profile.targets),
        history=timeline.plan if timeline else None,
        keys=tuple(submission.layout.renamed if submission else keys),
        outputs=tuple(output_columns(run, profile.targets, submission)),
        submission=submission.layout if submission else None,
        text=tuple(c.name for c in profile.features if train.frame[c.name].dtype.kind == "O"),
    )
    for message in profile.warnings:
        run.warn(message)
    for message in profile.notes:
        run.note(message)

    table, X, _ = typed_training(timeline.history if timeline else train.frame, schema, train.format.decimal)
    # Letting go of the features as they were read halves the memory of a large table.
    features = [name for name in X if name not in (*schema.keys, profile.group)]
    rows = X_new = None
    if test:
        require_all([*schema.keys, *X], test.frame)
        keys_spelled = {name: tidy_column(test.frame[name], verbatim=True) for name in schema.keys}
        rows = replaced(test.frame, keys_spelled).drop(columns=features).copy()
        numeric = {spec["name"] for spec in schema.columns if spec["kind"] == "numeric"}
        numbers = {name: values for name, values in tables.test_numbers.items() if name in numeric}
        _, X_new, warnings = typed_rows(test := test._replace(frame=replaced(test.frame, numbers)), schema)
        for message in warnings:
            run.warn(message)
    schema = replace(schema, irregular=irregular_columns(schema, [train, *filter(None, [test])]))
    return Dataset(schema, profile, timeline, table.drop(columns=features).copy(), X, rows, X_new)


def irregular_columns(schema: Schema, tables: list[Table]) -> tuple[str, ...]:
    amounts = [target for target in schema.target_columns if target["task"] != "classification"]
    specs = [*schema.columns, *amounts, *([{"name": schema.weight}] if schema.weight else [])]
    return tuple(
        spec["name"]
        for spec in specs
        if any(
            is_irregular(t.frame[spec["name"]], spec, t.format.decimal)
            for t in tables
            if spec["name"] in t.frame
        )
    )
