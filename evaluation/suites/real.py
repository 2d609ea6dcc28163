"""Real tasks: a folder for each, with its tables, its truth and a task.json, scored by its own metric."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evaluation.model import Row, Score, Settings, Suite, Task
from evaluation.suites.real_folder import ENDINGS, SPEC, read_task
from evaluation.suites.real_metrics import PROBABILITY_METRICS
from evaluation.suites.real_scoring import score_output
from evaluation.summary import align
from profilers.errors import InputError
from skills_kb.files import file_hash


class RealTasks(Suite):
    types = ("table", "related", "forecast")

    def __init__(self, data: Path | None, settings: Settings) -> None:
        super().__init__(data, settings)
        if data is None or not data.is_dir():
            raise InputError("the suite real needs --data DIR, a folder that holds a folder for each task.")
        # A folder with a training table and no task.json is a mistake to report, and not one to pass over.
        signs = [SPEC, *(f"train{ending}" for ending in ENDINGS)]
        inside = [data.resolve()] if (data / SPEC).exists() else sorted(data.absolute().glob("[!.]*/"))
        self.folders = [folder for folder in inside if any((folder / name).exists() for name in signs)]
        if not self.folders:
            raise InputError(f"{data} has no task: none of its folders holds a {SPEC}.")
        self.by_name = {folder.name: read_task(folder) for folder in self.folders}

    def tasks(self, subset: str) -> list[Task]:
        if subset not in (*self.types, "all"):
            raise InputError(f"unknown subset {subset!r}; the subsets are {', '.join(self.types)} and all.")
        return [
            Task(name, task.kind, task.kind, name, question(task.brief), task.files, task.brief)
            for name, task in self.by_name.items()
            if subset in (task.kind, "all")
        ]

    def score(self, task: Task, output: Path) -> Score:
        return score_output(self.by_name[task.name], output)

    def digest(self) -> str:
        contents = [
            [name, task.brief, [file_hash(path) for path in (*task.files.values(), task.truth)]]
            for name, task in self.by_name.items()
        ]
        return hashlib.sha256(json.dumps(contents).encode()).hexdigest()[:16]

    def secrets(self) -> list[Path]:
        # A truth that is a link lies outside its task's folder.
        return [*self.folders, *(task.truth for task in self.by_name.values() if task.truth.is_symlink())]

    def details(self, rows: Sequence[Row]) -> list[str]:
        table = [["task", "metric", "error", "estimate", "naive error"]]
        for row in rows:
            estimate = row.get("estimate") if row.get("estimate_metric") == row.get("metric") else None
            error = _figure(row.get("test_error")) or "failed"
            naive = _figure(row.get("naive_error"))
            table.append([row["task"], row.get("metric", ""), error, _figure(estimate), naive])
        return [align(table, 2), "", "The score is the percentage of the naive error that was removed."]


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.6g}"


def question(brief: Mapping[str, Any]) -> str:
    """The brief in words, for a solver that hands its task to an LLM."""
    target = brief["target"]
    output = f"the predicted `{target}`"
    if brief["metric"] in PROBABILITY_METRICS:
        output = f"each class's probability, in a column named `{target}_` and then the class"
    lines = [
        brief["description"],
        f"This is a {brief['task']} task, scored by {brief['metric']}. Learn `{target}` from "
        f"`{brief['train']}`, and predict it for each row of `{brief['test']}`.",
    ]
    if forecast := brief["forecast"]:
        lines.append(f"The time is `{forecast['time_column']}`, and a season is {forecast['season']} steps.")
        lines += [f"`{name}` tells the series apart." for name in forecast["entity_columns"]]
        lines.append(forecast["horizon"] and f"The horizon is {forecast['horizon']} steps.")
    for link in brief["relations"]:
        lines.append(
            f"`{link['key']}` of `{link['file']}` joins `{link['parent_key']}` of the {link['parent']} table."
            + (f" Its rows are timed by `{link['time_column']}`." if link["time_column"] else "")
        )
    lines.append(f"Write `prediction.csv` with `{brief['id_column']}` and {output}.")
    return "\n".join(filter(None, lines))
