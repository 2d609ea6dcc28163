"""Make a recipe's tasks, with the same choice of splitter as a search has."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from prism.data.sources import read_source, require_all
from prism.data.structure import Compared, choose_structure
from prism.data.unused import typed_alike
from prism.ensemble.greedy import Greedy
from prism.recipes.check import Plan
from prism.run.context import RunContext
from prism.runtime.recipe import as_numbers, class_labels
from prism.validation.metrics import metric_named
from prism.validation.sizing import SPLITS
from prism.validation.splitters import Evidence, choose_splitter
from prism.validation.task import Task
from profilers.errors import InputError
from profilers.model import Target, TaskKind
from profilers.names import require_columns
from profilers.structure.clocks import Clock, Later, reach
from profilers.structure.model import Structure


def tasks_of(run: RunContext, plan: Plan, test: pd.DataFrame | None) -> list[Task]:
    """One for each target. They share their folds, since the targets are fitted together."""
    layout, settings, rows = plan.layout, run.settings, plan.rows
    valid = None if run.valid is None else validation_rows(run, plan)
    require_columns(filter(None, [settings.time]), plan.table.columns, "the training table")
    unused = {*layout["targets"], settings.id} - {settings.group, settings.time}
    known = plan.table[[name for name in plan.table if name not in unused]]
    compared = typed_alike(
        settings, known, valid if test is None else test, plan.schema.training_file.decimal
    )
    structure, table = choose_structure(settings, stated_structure(run, compared), compared), compared.train
    if valid is not None:
        rows = pd.concat([rows, valid.reindex(columns=rows.columns)], ignore_index=True)
        # Nothing is fitted on a recipe's predictions, so the validation rows need no time or group.
        structure, table = Structure(reason="--valid gives them"), rows
    given = len(rows) - len(plan.rows)
    weight = as_numbers(rows[layout["weight"]]).to_numpy() if layout["weight"] else None
    metric = metric_named(layout["metric"])
    tasks: list[Task] = []
    for name in layout["targets"]:
        labels, y = np.array([]), as_numbers(rows[name]).to_numpy()
        if layout["task"] == "classification":
            labels, y = class_labels(rows[name])
        target = Target(name, cast(TaskKind, layout["task"]), metric.name, len(y), tuple(map(str, labels)))
        if not tasks:
            splitter = choose_splitter(Evidence(table, y, len(labels), settings.seed, structure, None, given))
            split = splitter.split(SPLITS)
            split = (
                split
                if given
                else replace(split, method=f"{split.method}, on the rows that pass the filters")
            )
        task = Task(target, metric, splitter, split, Greedy(), rows, y, weight, len(plan.rows))
        tasks.append(replace(task, given_rows=given, reason=structure.reason))
    return tasks


def validation_rows(run: RunContext, plan: Plan) -> pd.DataFrame:
    """Like the rows to predict, they are never filtered."""
    assert run.valid is not None
    table, targets = read_source(run.valid, plan.schema).frame, plan.layout["targets"]
    used = [
        *targets,
        *(column["name"] for column in plan.schema.columns),
        *filter(None, [plan.layout["weight"]]),
    ]
    require_all(used, table, "validation rows")
    if (table := table.dropna(subset=targets)).empty:
        raise InputError("No validation row has its targets.")
    return table


def stated_structure(run: RunContext, tables: Compared) -> Structure:
    time, group, later = run.settings.time, run.settings.group, None
    if time:
        clock = Clock.of_column(time) if tables.train[time].dtype.kind == "M" else Clock({time: 1.0}, False)
        if np.isnan(past := clock.read(tables.train)).all():
            raise InputError(f"No value of {time!r} can be read as a time.")
        future = clock.read(tables.test) if tables.test is not None and time in tables.test else past[:0]
        later = Later(clock, *reach(past, future)) if (future > np.nanmax(past)).any() else Later(clock)
    reasons = ["--time names the rows' time"] * bool(time) + ["--group names the groups"] * bool(group)
    return Structure(later, (group,) if group else (), ", and ".join(reasons))
