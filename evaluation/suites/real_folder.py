"""Reads and checks the folder of one real task. docs/suites.md describes the layout."""

from __future__ import annotations

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evaluation import tables
from evaluation.suites.real_metrics import CLASS_METRICS, METRICS
from profilers.errors import InputError

SPEC = "task.json"
ENDINGS = (".csv.gz", ".csv", ".parquet")
MAIN = "main"


@dataclass(frozen=True)
class RealTask:
    """`brief` and `files` are all that a solver may see. `truth` is for the scorer alone."""

    brief: dict[str, Any]
    files: dict[str, Path]
    truth: Path

    @property
    def kind(self) -> str:
        return "forecast" if self.brief["forecast"] else "related" if self.brief["relations"] else "table"


def read_task(folder: Path) -> RealTask:
    try:
        task = _read(folder)
        _check_truth(task)
    except InputError as error:
        raise InputError(f"the task in {folder} cannot be used: {error}") from None
    return task


def read_text(path: Path, columns: Sequence[str] | None = None, rows: int | None = None) -> pd.DataFrame:
    """Cells as they are spelled, with a blank as the empty string."""
    try:
        frame = tables.read(path, dtype=str, keep_default_na=False, usecols=columns, nrows=rows)
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} cannot be read: {' '.join(str(error).split())}") from None
    frame = frame[list(columns or frame.columns)].reset_index(drop=True)
    return frame.astype(object).where(frame.notna(), "").astype(str)


def _read(folder: Path) -> RealTask:
    try:
        spec = json.loads((folder / SPEC).read_bytes())
    except FileNotFoundError:
        raise InputError(f"it has no {SPEC}.") from None
    except ValueError as error:
        raise InputError(f"{SPEC} is not valid JSON: {error}.") from None
    if not isinstance(spec, dict):
        raise InputError(f"{SPEC} must hold an object.")
    if "," in folder.name:
        raise InputError("its name has a comma, which separates the names in --tasks.")
    target, metric, id_column = (_text(spec, key) for key in ("target", "metric", "id_column"))
    task = _task(spec, metric)
    train, test, truth = (_table(folder, name) for name in ("train", "test", "truth"))
    relations = _relations(spec, folder)
    forecast = _forecast(spec) if task == "forecasting" else None
    keys = [forecast["time_column"], *forecast["entity_columns"]] if forecast else []
    _require(train, [target, *keys])
    _require(truth, [id_column, target])
    if target in _require(test, [id_column, *keys]):
        raise InputError(f"{test.name} has the target {target!r}, which would give solvers the answers.")
    # Each key is copied by name, so that nothing else in task.json, such as the split, reaches a solver.
    brief = {
        "train": train.name,
        "test": test.name,
        "task": task,
        "target": target,
        "metric": metric,
        "id_column": id_column,
        "description": _text(spec, "description", ""),
        "relations": relations,
        "forecast": forecast,
    }
    names = [train.name, test.name, *(relation["file"] for relation in relations)]
    return RealTask(brief, {name: folder / name for name in names}, truth)


def _task(spec: dict[str, Any], metric: str) -> str:
    if metric not in METRICS:
        raise InputError(f"the metric {metric!r} is not one of {', '.join(METRICS)}.")
    fitting = ["classification"] if metric in CLASS_METRICS else ["regression", "forecasting"]
    if metric == "mase":
        fitting = ["forecasting"]
    task = _text(spec, "task", "forecasting" if spec.get("kind") == "forecast" else fitting[0])
    if task not in fitting:
        raise InputError(f"with the metric {metric}, `task` must be {' or '.join(fitting)}, not {task!r}.")
    return task


def _forecast(spec: dict[str, Any]) -> dict[str, Any]:
    entity = spec.get("entity_column") or []
    entities = entity if isinstance(entity, list) else [entity]
    if not all(isinstance(name, str) for name in entities):
        raise InputError("`entity_column` must be a column's name, or a list of names.")
    for key in ("horizon", "season"):
        if spec.get(key) is not None and (type(spec[key]) is not int or spec[key] < 1):
            raise InputError(f"`{key}` must be a whole number of steps, at least 1.")
    return {
        "time_column": _text(spec, "time_column"),
        "entity_columns": entities,
        "horizon": spec.get("horizon"),
        "season": spec.get("season") or 1,
    }


def _relations(spec: dict[str, Any], folder: Path) -> list[dict[str, Any]]:
    entries = spec.get("relations") or []
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError("`relations` must be a list of objects.")
    paths = {MAIN: _table(folder, "train")}
    for entry in entries:
        name = _text(entry, "table", owner="a relation")
        if name.lower() in (MAIN, "train", "test", "truth") or Path(name).name != name:
            raise InputError(f"{name!r} cannot be the name of a related table.")
        paths[name] = _table(folder, name)
    relations = []
    for entry in entries:
        name, owner = entry["table"], f"the relation of {entry['table']}"
        key, parent = _text(entry, "key", owner=owner), _text(entry, "parent", MAIN, owner)
        parent_key, time = _text(entry, "parent_key", key, owner), _text(entry, "time_column", "", owner)
        if parent not in paths:
            raise InputError(f"the parent of {name} must be one of {', '.join(paths)}, not {parent!r}.")
        _require(paths[name], [key, time] if time else [key])
        _require(paths[parent], [parent_key])
        link = {"table": name, "file": paths[name].name, "key": key, "parent": parent}
        link["parent_key"] = parent_key
        relations.append(
            {**link, "type": _text(entry, "type", "", owner) or None, "time_column": time or None}
        )
    return relations


def _check_truth(task: RealTask) -> None:
    """Faults here would otherwise show only after a solver has spent its budget."""
    key, target, name = task.brief["id_column"], task.brief["target"], task.truth.name
    truth, asked = read_text(task.truth, [key, target]), read_text(task.files[task.brief["test"]], [key])
    if truth.empty or not truth[key].is_unique or sorted(truth[key]) != sorted(asked[key]):
        raise InputError(f"{name} and {task.brief['test']} must have the same values of {key!r}, each once.")
    if truth[target].eq("").any():
        raise InputError(f"{name} has blanks in {target!r}.")
    numbers = pd.to_numeric(truth[target], errors="coerce")
    if task.brief["task"] != "classification" and not np.isfinite(numbers).all():
        raise InputError(f"{name} has values of {target!r} that are not numbers.")
    if task.brief["metric"] in ("roc_auc", "r2") and truth[target].nunique() < 2:
        raise InputError(f"{name} has one value of {target!r}, so {task.brief['metric']} is not defined.")


def _text(spec: dict[str, Any], key: str, default: str | None = None, owner: str = SPEC) -> str:
    value = default if spec.get(key) in (None, "") else spec[key]
    if not isinstance(value, str):
        raise InputError(f"{owner} needs `{key}`, as text.")
    return value


def _table(folder: Path, name: str) -> Path:
    found = [path for ending in ENDINGS if (path := folder / f"{name}{ending}").is_file()]
    if not found:
        raise InputError(f"it has no {name}.csv, {name}.csv.gz or {name}.parquet.")
    if len(found) > 1:
        raise InputError(f"it has both {found[0].name} and {found[1].name}; keep one.")
    return found[0]


def _require(path: Path, names: Sequence[str]) -> list[str]:
    columns = list(read_text(path, rows=0))
    if missing := [name for name in names if name not in columns]:
        raise InputError(f"{path.name} has no column {missing[0]!r}.")
    return columns
