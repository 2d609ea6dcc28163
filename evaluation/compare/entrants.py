"""Groups results folders into entrants, and says where they were not run alike."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from evaluation.model import Row
from evaluation.results import Results
from profilers.errors import InputError

Key = tuple[str, str]
# Folders that agree on these are one entrant's repeats.
IDENTITY = (
    *("solver", "model", "options", "budget", "trials", "threads"),
    *("token_cap", "reply_tokens", "reasoning_effort", "answers", "withhold_data"),
)
FOR_LLMS = ("model", "token_cap", "reply_tokens", "reasoning_effort")
FOR_SKILL_USERS = ("skills", "record")
FOR_ALL = (
    *("budget", "trials", "threads", "withhold_data", "python"),
    *("data", "code", "libraries", "isolation", "hardware"),
)


@dataclass(eq=False)
class Entrant:
    """One solver under one set of settings, in a folder for each seed."""

    runs: list[Results]
    label: str = ""

    @property
    def conditions(self) -> dict[str, Any]:
        return self.runs[0].conditions

    @cached_property
    def rows(self) -> dict[Key, list[Row]]:
        found = defaultdict(list)
        for run in self.runs:
            for row in run.rows:
                if row["score"] is not None:
                    found[row["task"], row["variant"]].append(row)
        return dict(found)

    def mean(self, key: Key, field: str) -> float:
        return fmean(row.get(field) or 0 for row in self.rows[key])

    def takes(self, run: Results) -> bool:
        """The same seed on the same tasks is no repeat but another experiment, such as of newer code."""
        return _flat(self.conditions) == _flat(run.conditions) and not any(
            other.conditions["seed"] == run.conditions["seed"] and _keys(other) & _keys(run)
            for other in self.runs
        )


def _keys(run: Results) -> set[Key]:
    return {(row["task"], row["variant"]) for row in run.rows}


def read_runs(folders: Sequence[Path]) -> list[Results]:
    runs = [Results.read(folder) for folder in {folder.resolve(): folder for folder in folders}.values()]
    if len(suites := sorted({run.conditions["suite"] for run in runs})) > 1:
        raise InputError(f"these runs are of different suites ({', '.join(suites)}); compare each apart.")
    return runs


def group(runs: Sequence[Results]) -> list[Entrant]:
    entrants: list[Entrant] = []
    for run in runs:
        if home := next((entrant for entrant in entrants if entrant.takes(run)), None):
            home.runs.append(run)
        else:
            entrants.append(Entrant([run]))
    labels = [_label(entrant, entrants) for entrant in entrants]
    for entrant, label in zip(entrants, labels, strict=True):
        entrant.label = label if labels.count(label) == 1 else f"{label} [{entrant.runs[0].path}]"
    return entrants


def _label(entrant: Entrant, everyone: Sequence[Entrant]) -> str:
    """The solver, its model and preset, and whatever else tells it from other entrants of that solver."""
    mine = _flat(entrant.conditions)
    namesakes = [_flat(one.conditions) for one in everyone if one.conditions["solver"] == mine["solver"]]
    notes = [str(mine[name]) for name in ("model", "presets") if mine.get(name)]
    notes += [
        f"{name}={value}"
        for name, value in mine.items()
        if name not in ("model", "presets") and any(other.get(name) != value for other in namesakes)
    ]
    return mine["solver"] + (f" ({', '.join(notes)})" if notes else "")


def _flat(conditions: dict[str, Any]) -> dict[str, Any]:
    options = {name: value for name, value in conditions.get("options", {}).items() if value}
    return options | {name: conditions.get(name) for name in IDENTITY if name != "options"}


def differences(entrants: Sequence[Entrant]) -> list[str]:
    warnings = []
    for name in (*FOR_LLMS, *FOR_ALL, *FOR_SKILL_USERS):
        holders: dict[str, dict[str, None]] = defaultdict(dict)
        for entrant in entrants:
            for run in entrant.runs:
                if _matters(name, run.conditions):
                    value = {**run.manifest, **run.conditions}.get(name)
                    holders[str(value)][entrant.label] = None
        if len(holders) > 1:
            sides = "; ".join(f"{value} for {', '.join(labels)}" for value, labels in holders.items())
            warnings.append(f"The runs differ in {name}: {sides}.")
    return warnings


def _matters(name: str, conditions: dict[str, Any]) -> bool:
    if name in FOR_SKILL_USERS:
        return conditions["solver"].startswith(("prism", "ds-agent"))
    return name not in FOR_LLMS or bool(conditions.get("model"))
