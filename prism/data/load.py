"""The first two steps of a run: read its tables, then profile and type them."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from prism.data.dataset import Dataset, identifiers
from prism.data.kaggle import Competition, Submission
from prism.data.outputs import output_columns
from prism.data.related.connect import connected, with_keys_in_mind
from prism.data.related.reading import Linked, read_related
from prism.data.related.sources import main_table
from prism.data.related.times import by_cutoff
from prism.data.schema import Schema
from prism.data.sources import (
    Typed,
    read_source,
    read_to_predict,
    require_all,
    stated_schema,
    typed_rows,
    typed_training,
    with_labels,
    with_training_file,
)
from prism.data.structure import Compared, choose_structure, split_spec, stated_structure, with_structure
from prism.data.unused import set_aside_warnings
from prism.run.context import RunContext, Source
from prism.run.settings import Settings
from prism.runtime.reading.cells import AllBut, replaced, tidy_column
from prism.runtime.reading.model import Table
from prism.validation.scorers import family_of
from profilers.batches import expectations
from profilers.errors import InputError
from profilers.model import Options, Profile
from profilers.names import counted, is_key_name, is_subject_name, require_columns
from profilers.parsing import MISSING_WORDS
from profilers.plain import is_irregular
from profilers.profiler import NO_FEATURES, describe_table, guess_warnings
from profilers.structure.model import Structure

if TYPE_CHECKING:
    from profilers.series.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Tables:
    """A run's tables as read, before anything is known of their columns. `schema` says how they were read."""

    schema: Schema
    train: Table
    test: Table | None
    submission: Submission | None = None
    linked: Linked = field(default_factory=Linked)

    @cached_property
    def test_numbers(self) -> dict[str, pd.Series]:
        """As numbers, the test columns that were kept as text but hold numbers in both tables."""
        train, (test, form, *_) = self.train.frame, self.test or Table(pd.DataFrame())
        numbers: dict[str, pd.Series] = {}
        for name, values in test.select_dtypes(exclude="number").items():
            if values.dtype.kind == "O" and name in train and train[name].dtype.kind in "if":
                plain = not values.str.contains("[._]" if form.decimal == "," else "_").any()
                values = values.mask(values.isin(MISSING_WORDS)).str.replace(form.decimal, ".")
                with suppress(ValueError):
                    numbers |= {name: values.astype("float64")} if plain else {}
        return numbers


def uses_time(settings: Settings) -> bool:
    return settings.task == "forecasting" or any(
        (settings.time, settings.horizon, settings.entity, settings.resample)
    )


def read_tables(run: RunContext, competition: Competition | None = None) -> Tables:
    tables = read_sources(run.train, run.test, run.settings, competition)
    others = competition.others if competition else ()
    return replace(tables, linked=read_related(run, tables.schema, tables.train, others))


def read_sources(
    train: Source, test: Source | None, settings: Settings, competition: Competition | None = None
) -> Tables:
    schema = stated_schema(settings)
    if uses_time(settings):
        from prism.data.timeline import with_index_as_time

        train, test = with_index_as_time(train, test, settings.time)
    if table := main_table(train, settings):
        schema = replace(schema, reading={**schema.reading, "table": table})
    training = read_source(train, schema)
    schema = with_training_file(schema, train, training)
    named = (*settings.target, *settings.drop, *settings.entity)
    require_columns(filter(None, (*named, settings.group, settings.weight, settings.time)), training.frame)
    if test is None:
        return Tables(schema, training, None)
    # The profile has yet to choose the keys, so whatever might be one keeps its spelling.
    measures = () if uses_time(settings) else measurements(training.frame)
    spelled, known = AllBut(measures, schema.verbatim), training.frame.columns
    rows = (competition and competition.rows) or read_to_predict(test, schema, spelled, known)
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


def profile_tables(run: RunContext, tables: Tables, *, compare: bool = True) -> Dataset:
    """Without `compare`, time and groups are taken from the options and the profile alone."""
    settings, train, test, submission = run.settings, tables.train, tables.test, tables.submission
    profile, timeline = profile_of(tables, settings)
    # The first release read no related table, and a run that it began must go on as it began.
    linked = tables.linked.for_profile(run, profile) if compare else Linked()
    profile = with_keys_in_mind(profile, linked, train.frame)
    if timeline and settings.horizon:
        from prism.data.future import future_rows

        test = read_source(future_rows(timeline, train.frame, settings.horizon), tables.schema, True)
    schema = replace(
        tables.schema,
        columns=tuple(column.spec() for column in profile.features),
        target_columns=tuple(target.spec() for target in profile.targets),
        history=timeline.plan if timeline else None,
        keys=tuple(submission.layout.renamed if submission else keys_of(tables, settings, profile, timeline)),
        outputs=tuple(output_columns(run, profile.targets, submission)),
        submission=submission.layout if submission else None,
    )
    past = typed_training(timeline.history if timeline else train.frame, schema, train.format.decimal)
    if schema.weight and (weightless := int((past.table[schema.weight] == 0).sum())):
        run.note(f"Left out {counted(weightless, 'row')} whose {schema.weight!r} is zero.")
    as_read = test.frame if test else None
    if test:
        require_all([*schema.keys, *past.X], test.frame)
        numeric = {spec["name"] for spec in schema.columns if spec["kind"] == "numeric"}
        numbers = {name: values for name, values in tables.test_numbers.items() if name in numeric}
        test = test._replace(frame=replaced(test.frame, numbers))
    new = typed_rows(test, schema) if test else None
    valid = None if run.valid is None else read_validation(run.valid, schema)

    structure = stated_structure(settings, profile, timeline)
    if compare:
        profile, structure = compared(settings, profile, structure, past, new or valid)
        if test and settings.validation == "auto" and not timeline:
            for message in set_aside_warnings(settings, structure, train, test.frame):
                run.warn(message)
    for message in (*profile.warnings, *(new.warnings if new else ()), *(valid.warnings if valid else ())):
        if not (linked.routes and message == NO_FEATURES):
            run.warn(message)
    for message in profile.notes:
        run.note(message)

    names = [column.name for column in profile.features]
    # New groups have new names, but their attributes should be like the old ones'.
    labels = structure.groups if len(structure.groups) == 1 else ()
    changing = [*structure.terms, *labels, *(c.name for c in profile.features if c.kind == "text")]
    schema = replace(
        schema,
        columns=tuple(column.spec() for column in profile.features),
        split=split_spec(structure, names, settings.seed),
        expected=expectations(past.X[names], changing),
        text=tuple(name for name, dtype in train.frame.dtypes[names].items() if dtype.kind == "O"),
    )
    schema = replace(schema, irregular=irregular_columns(schema, [train, *filter(None, [test])]))
    # Letting go of the features as they were read halves the memory of a large table.
    typed = [name for name in names if name not in schema.keys]
    table, rows = past.table.drop(columns=typed).copy(), None
    if as_read is not None:
        keys = {name: tidy_column(as_read[name], verbatim=True) for name in schema.keys}
        rows = replaced(as_read, keys).drop(columns=typed).copy()
    valid = valid and valid._replace(X=valid.X[names])
    data = Dataset(
        schema, profile, timeline, table, past.X[names], rows, new and new.X[names], structure, valid
    )
    return connected(run, data, linked, train) if linked.routes else data


def compared(
    settings: Settings, profile: Profile, stated: Structure, past: Typed, new: Typed | None
) -> tuple[Profile, Structure]:
    """The profile and the structure, once the training rows have been compared with the new ones."""
    stated = stated if new else by_cutoff(settings, stated, past.X)
    named = [*identifiers(profile), *stated.columns]
    tables = (with_labels(past.X, past.table, named), new and with_labels(new.X, new.table, named))
    structure = choose_structure(settings, stated, Compared(*tables, identifiers(profile)))
    return with_structure(profile, structure), structure


def full_profile(tables: Tables, settings: Settings) -> Profile:
    """The profile that a run on these tables would have."""
    profile, timeline = profile_of(tables, settings)
    schema = replace(tables.schema, columns=tuple(column.spec() for column in profile.features))
    past = typed_training(
        timeline.history if timeline else tables.train.frame, schema, tables.train.format.decimal
    )
    new = tables.test and typed_rows(tables.test, schema)
    return compared(settings, profile, stated_structure(settings, profile, timeline), past, new)[0]


def keys_of(tables: Tables, settings: Settings, profile: Profile, timeline: Timeline | None) -> list[str]:
    """The columns that are copied from the rows to predict."""
    test, key = tables.test, settings.id or profile.id_column
    if (profile.series or settings.task == "forecasting") and (test is None or not settings.id):
        from prism.data.timeline import key_columns

        return key_columns(timeline, settings, test and test.frame)
    return [key] if key and (test is None or key in test.frame.columns) else []


def read_validation(source: Source, schema: Schema) -> Typed:
    text = [spec["name"] for spec in schema.columns if spec["kind"] != "numeric"]
    table = read_source(source, schema, [*text, *schema.verbatim])
    used = [
        *(spec["name"] for spec in (*schema.columns, *schema.target_columns)),
        *filter(None, [schema.weight]),
    ]
    require_all(used, table.frame, "validation rows")
    return typed_training(table.frame, schema, table.format.decimal)._replace(warnings=table.warnings)


def irregular_columns(schema: Schema, tables: list[Table]) -> tuple[str, ...]:
    amounts = [target for target in schema.target_columns if target["task"] != "classification"]
    specs = [*schema.columns, *amounts, *([{"name": schema.weight}] if schema.weight else [])]
    texts = [set(table.frame.select_dtypes(exclude="number")) for table in tables]
    return tuple(
        spec["name"]
        for spec in specs
        if any(
            is_irregular(table.frame[spec["name"]], spec, table.format.decimal)
            for table, text in zip(tables, texts, strict=True)
            if spec["name"] in (table.frame if spec.get("kind") == "date" else text)
        )
    )
