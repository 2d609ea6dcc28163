"""A table in, a frozen profile out."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import astuple, replace

import numpy as np
import pandas as pd

from profilers.column_challenges import column_challenges
from profilers.errors import InputError
from profilers.kinds import describe_column, with_other_dates
from profilers.model import FEATURE_KINDS, Challenge, Column, Modality, Options, Profile, Target
from profilers.names import counted, is_id_name, listed, require_columns
from profilers.parsing import wide_numbers
from profilers.sample import Measured, measure, sample_rows
from profilers.table_challenges import (
    find_duplicates,
    find_groups,
    find_shift,
    relation_challenges,
    size_challenges,
)
from profilers.targets import RARE_ROWS, describe_target, placeholder_in, target_challenges

NO_FEATURES = "No column can serve as a feature, so every row gets the same prediction."


def profile(
    train: pd.DataFrame,
    targets: Sequence[str] | str = (),
    *,
    test: pd.DataFrame | None = None,
    task: str | None = None,
    metric: str | None = None,
    id_column: str | None = None,
    group: str | None = None,
    ignore: Collection[str] = (),
    dayfirst: bool | None = None,
    unattended: bool = False,
    seed: int = 0,
) -> Profile:
    """Describe the columns, the targets and what makes them hard to predict.

    Columns in `ignore`, and those that `test` lacks, are left out. `id_column` may be in `test` alone.
    Where a reading is ambiguous this raises, unless `unattended`: then it takes the likeliest and warns.
    """
    # Frames from `read_table` carry what was found in reading them.
    warnings = guess_warnings(train.attrs.get("doubt"), unattended)
    decimals = (train.attrs.get("decimal", "."), "." if test is None else test.attrs.get("decimal", "."))
    options = Options(task, metric, id_column, group, ignore, dayfirst, unattended, seed, decimals)
    test = None if test is None or test.empty else test.rename(columns=str)
    found = describe_table(
        train.rename(columns=str), [targets] if isinstance(targets, str) else targets, test, options
    )
    return replace(
        found, warnings=(*found.warnings, *warnings), notes=(*train.attrs.get("notes", ()), *found.notes)
    )


def guess_warnings(doubt: str | None, unattended: bool) -> list[str]:
    """A doubt about a file stops the run, unless nobody is there to settle it."""
    if doubt and not unattended:
        raise InputError(doubt)
    return [f"{doubt} Took the likelier."] if doubt else []


def describe_table(
    train: pd.DataFrame, targets: Sequence[str], test: pd.DataFrame | None, options: Options
) -> Profile:
    task, metric, id_column, group, ignore, dayfirst, unattended, seed, decimals, keys = astuple(options)
    require_columns([*targets, *ignore, *filter(None, [group])], train.columns)
    if id_column is not None and (test is None or id_column not in test):
        require_columns([id_column], train.columns)
    if train.empty:
        raise InputError("The training table has no rows.")
    notes: list[str] = []
    warnings: list[str] = []
    described = [describe_target(train[name], task, metric, decimals[0]) for name in targets]
    names = [name for name in train if name not in targets and (name not in ignore or name == group)]
    absent = [name for name in names if test is not None and name not in test]
    if lost := [name for name in absent if name not in (id_column, group)]:
        warnings.append(f"Left out {listed(lost, 8)}, which the test rows lack.")
    columns = {
        name: _identifier(train[name])
        if name == id_column
        else describe_column(
            train[name],
            position=train.columns.get_loc(name),
            decimal=decimals[0],
            dayfirst=dayfirst,
            unattended=unattended,
        )
        for name in names
        if name not in lost
    }
    for name, column in columns.items():
        if column.kind == "date" and test is not None and name in test:
            columns[name] = with_other_dates(column, test[name], dayfirst, unattended)

    # Rows without any target are never learned from, so they must not set the size or show a shift.
    labelled = np.flatnonzero(np.any([np.isfinite(y) for _, y in described] or [[True] * len(train)], axis=0))
    rows = labelled[sample_rows(len(labelled), len(columns), seed)]
    sample = train.take(rows)
    test_sample = None if test is None else test.take(sample_rows(len(test), len(columns), seed))
    measured = _measure(columns, sample, test_sample, options)
    grouping, group, recurs = find_groups(measured, group)
    if task == "forecasting":  # its folds are cut by time, and its entities are features
        grouping, group = None, None
    if group is not None and (not recurs or group in ignore or group in absent):
        columns[group] = replace(columns[group], kind="identifier")
    features = [column for column in measured if columns[column.name].kind in FEATURE_KINDS]
    labels = {name: Column(name, "categorical", 0, 0.0) for name in keys if test is None or name in test}
    duplicates, together = find_duplicates([*features, *_measure(labels, sample, test_sample, options)])
    challenges = [
        *size_challenges(len(labelled), len(features)),
        *column_challenges(features),
        *filter(None, [grouping, duplicates]),
        *find_shift(features),
    ]
    for target, y in described:
        challenges += [*target_challenges(target, y), *relation_challenges(features, target, y[rows])]
        notes += _target_notes(target, y, inferred=not (task or metric))
        warnings += _placeholder_warnings(target, y)

    if group is not None:
        notes.append(f"Rows with the same {group!r} share a fold, so the score is for new ones.")
    elif grouping and test is None:
        notes.append(
            f"Rows share values of {grouping.columns[0]!r}. If the rows to predict will have new ones, "
            "name it with --group, or the score will be too good."
        )
    if together:
        notes.append("Repeated rows share a fold, so the score is for new rows.")
    if len(rows) < len(labelled):
        notes.append(f"Challenges in the features were measured on {len(rows):,} random rows.")
    found = tuple(columns.values())
    return Profile(
        rows=len(train),
        modality=_modality(found, task),
        columns=found,
        targets=tuple(target for target, _ in described),
        challenges=tuple(sorted(challenges, key=lambda challenge: -challenge.severity)),
        id_column=id_column or _evident_id(found, train, test, targets),
        group=group,
        keep_duplicates_together=together,
        warnings=(*_risks(challenges, [t for t, _ in described], found), *warnings, *_column_warnings(found)),
        notes=(*notes, *_column_notes(found)),
    )


def _identifier(values: pd.Series) -> Column:
    examples = tuple(map(str, values.head(3).dropna()))
    return Column(
        str(values.name), "identifier", values.nunique(), float(values.isna().mean()), examples=examples
    )


def _measure(
    columns: dict[str, Column], train: pd.DataFrame, test: pd.DataFrame | None, options: Options
) -> list[Measured]:
    known, new = wide_numbers(train), {} if test is None else wide_numbers(test)
    return [
        Measured(column, known[name], new.get(name))
        if column.kind == "numeric" and name in known and (test is None or name in new)
        else measure(column, train[name], None if test is None else test.get(name), options.decimals)
        for name, column in columns.items()
        if column.kind in FEATURE_KINDS or name == options.group
    ]


def _modality(columns: Sequence[Column], task: str | None) -> Modality:
    kinds = {column.kind for column in columns if column.kind in FEATURE_KINDS}
    if task == "forecasting":
        return "time_series"
    return "text" if kinds == {"text"} else "tabular_text" if "text" in kinds else "tabular"


def _evident_id(
    columns: Sequence[Column], train: pd.DataFrame, test: pd.DataFrame | None, targets: Sequence[str]
) -> str | None:
    """A unique identifier, by preference one that is named so; it may be in the test table alone. Failing
    that, a first column of unique names or codes, which stays a feature for the sake of their parts."""
    names = [column.name for column in columns if column.kind == "identifier"]
    if test is not None:
        names += [name for name in test if name not in train and name not in targets and is_id_name(name)]
    if not names:
        short = [c for c in columns[:1] if c.kind in ("categorical", "text") and c.figures["words"] < 4]
        names = [column.name for column in short if column.distinct == len(train) >= 20]
    table = train if test is None else test
    # Empty rows to predict have no id, nor has a row of units. They do not cost the others theirs.
    keys = {name: table[name][table.notna().any(axis=1)] for name in names if name in table}
    unique = [name for name, values in keys.items() if values.is_unique and values.count()]
    return min(unique, key=lambda name: (name.startswith("Unnamed"), not is_id_name(name)), default=None)


def _target_notes(target: Target, y: np.ndarray, inferred: bool) -> Iterator[str]:
    if left_out := len(y) - target.rows:
        yield f"Left out {counted(left_out, 'row')} whose {target.name!r} is blank, infinite or unreadable."
    counts = np.bincount(y[np.isfinite(y)].astype(int)) if target.classes else np.empty(0)
    if rare := [label for label, rows in zip(target.classes, counts, strict=True) if rows < RARE_ROWS]:
        yield f"Rare classes of {target.name!r}, with fewer than {RARE_ROWS} rows each: {listed(rare, 10)}."
    if target.parse.get("unit") == "days":
        yield f"{target.name!r} is a length of time, and is predicted as a number of days."
    if inferred and len(target.classes) > 2 and all(label.strip().isdigit() for label in target.classes):
        yield f"Took the numbers in {target.name!r} for classes; --task regression treats them as amounts."


def _placeholder_warnings(target: Target, y: np.ndarray) -> Iterator[str]:
    """Only the user knows whether such a value is meant, so its rows stay."""
    known = y[np.isfinite(y)]
    if not target.classes and (value := placeholder_in(known)) is not None:
        rest = known[known != value]
        yield (
            f"{target.name!r} is {value:.15g} in {counted(len(known) - len(rest), 'row')}, and otherwise "
            f"from {rest.min():.4g} to {rest.max():.4g}. If it stands for a missing value, the predictions "
            "are badly off: blank those cells, and their rows will be left out."
        )


def leak_warnings(challenges: Sequence[Challenge], advice: str) -> Iterator[str]:
    for leak in (challenge for challenge in challenges if challenge.tag == "suspected-leak"):
        yield (
            f"Suspected leak: {leak.target!r} follows almost perfectly from {listed(leak.columns)}. If that "
            f"is not known at the time of prediction, the score is too good: {advice}."
        )


def _risks(
    challenges: Sequence[Challenge], targets: Sequence[Target], columns: Sequence[Column]
) -> Iterator[str]:
    yield from leak_warnings(challenges, "leave it out with --drop")
    for target in targets:
        if len(target.classes) == 1:
            yield f"The target {target.name!r} has one class only, so that class is always predicted."
        elif not target.classes and target.figures["min"] == target.figures["max"]:
            yield f"The target {target.name!r} is constant, so that value is always predicted."
        elif len(target.classes) > max(20, target.rows / 2):
            yield f"Most rows have a class of {target.name!r} to themselves. Is it the right target?"
        if target.rows < 30:
            yield f"Only {counted(target.rows, 'row')} to learn {target.name!r} from: the score is rough."
    if targets and not any(column.kind in FEATURE_KINDS for column in columns):
        yield NO_FEATURES


def _column_warnings(columns: Sequence[Column]) -> Iterator[str]:
    if media := [column.name for column in columns if column.kind == "media"]:
        yield f"Images, audio and video are not supported: left out the paths in {listed(media)}."
    if nested := [column.name for column in columns if column.figures.get("nested")]:
        yield (
            f"Each cell of {listed(nested)} holds several numbers, but is read as one string. To use them as "
            "numbers, give each a column of its own."
        )
    if binary := [column.name for column in columns if column.figures.get("binary")]:
        yield f"The cells of {listed(binary)} hold binary data, from which nothing can be learned."
    for column in columns:
        if order := column.parse.get("guessed"):
            yield (
                f"Day and month cannot be told apart in {column.name!r}; read {order}. "
                "--dayfirst or --monthfirst settles it."
            )
        if unread := int(column.figures.get("unread", 0)):
            what = "dates" if "formats" in column.parse else "numbers"
            yield f"{column.name!r}: {counted(unread, 'cell')} not readable as {what}, so missing."


def _column_notes(columns: Sequence[Column]) -> Iterator[str]:
    for kind, note in (
        ("identifier", "Identifiers are not features: {}."),
        ("constant", "Left out as constant or blank: {}."),
        ("numeric_text", "Read as numbers although written as text: {}."),
    ):
        if names := [column.name for column in columns if column.kind == kind]:
            yield note.format(listed(names, 8))
