"""Compare columns that are no features, since they too can tell a row's time or group."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from prism.data.structure import Compared
from prism.run.settings import Settings
from prism.runtime.reading.model import Table
from profilers.kinds import describe_column
from profilers.model import FEATURE_KINDS
from profilers.parsing import typed_frame
from profilers.structure.clocks import find_later
from profilers.structure.groups import find_new_groups, names_groups
from profilers.structure.model import Structure


def typed_alike(settings: Settings, train: pd.DataFrame, test: pd.DataFrame | None, decimal: str) -> Compared:
    """Every column of these tables, as read, that could tell a row's time or group."""
    specs, identifiers = [], []
    for position, name in enumerate(train):
        column = describe_column(
            train[name], position=position, dayfirst=settings.dayfirst, unattended=True, decimal=decimal
        )
        if column.kind in FEATURE_KINDS:
            specs.append(column.spec())
        elif name in (settings.group, settings.time) or 1 < column.distinct < 0.95 * len(train):
            specs.append({"name": name, "kind": "categorical"})
            identifiers.append(name)
    typed = None if test is None else typed_frame(test, [spec for spec in specs if spec["name"] in test])
    return Compared(typed_frame(train, specs), typed, identifiers)


def set_aside_warnings(
    settings: Settings, structure: Structure, train: Table, test: pd.DataFrame
) -> Iterator[str]:
    """Of dates and subjects' ids that the folds do not follow, because they are dropped, are the `--id`, or
    are not among the rows to predict."""
    aside = [
        name
        for name in train.frame
        if (name in (*settings.drop, settings.id) or name not in test)
        and name not in (*settings.target, *structure.columns)
    ]
    if not aside:
        return
    past, new, _ = typed_alike(settings, train.frame[aside], test, train.format.decimal)
    assert new is not None
    for name in past:
        if past[name].dtype.kind == "M" and not structure.later:
            what = "come later"
            flag = f"--validation time --time {name}" if name in new else "the latest rows as --valid"
            differs = name in new and bool(find_later(past[[name]], new[[name]]))
        elif names_groups(name) and past[name].duplicated().mean() > 0.2 and not structure.groups:
            what, flag = "are from new groups", f"--group {name}"
            differs = name in new and bool(find_new_groups(past[[name]], new[[name]], settings.seed))
        else:
            continue
        if name not in new:
            yield f"The rows to predict have no {name!r}. If they {what}, the score is too good: add {flag}."
        elif differs:
            yield (
                f"The rows to predict {what} by {name!r}, which is no feature, so the folds do not follow it "
                f"and the score may be too good. Add {flag}."
            )
