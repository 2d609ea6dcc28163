"""The figures of a comparison. Scores are in points, from 0 to 100."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from evaluation.compare.entrants import Entrant, Key, differences, group, read_runs
from evaluation.model import Row
from evaluation.suites import pick_names
from evaluation.summary import ordered_types
from profilers.errors import InputError
from profilers.names import counted

ALL = "all"
RESAMPLES = 10_000
TIE = 0.01


class Estimate(NamedTuple):
    """A mean and its 95% interval. One dataset gives no interval."""

    mean: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Standing:
    """`scores` is by task type and ALL; `tasks` holds each task's score and seconds."""

    label: str
    seeds: int
    scores: dict[str, Estimate]
    valid: float
    median_seconds: float
    longest_seconds: float
    tokens: float
    llm_failures: int
    causes: list[tuple[str, int]]
    tasks: dict[Key, tuple[float, float]]


@dataclass(frozen=True)
class Duel:
    """The first entrant against `rival`, on all the tasks of a type that those two share."""

    rival: str
    type: str
    gain: Estimate
    wins: int
    ties: int
    losses: int


@dataclass(frozen=True)
class Comparison:
    """`tasks` maps the tasks that every entrant ran to their types, and `counts` counts them by type."""

    tasks: dict[Key, str]
    counts: dict[str, int]
    standings: list[Standing]
    duels: list[Duel]
    warnings: list[str]


def compare(folders: Sequence[Path], subset: str = "all", names: str | None = None) -> Comparison:
    runs = read_runs(folders)
    ran = {row["task"] for run in runs for row in run.rows}
    wanted = ran if names is None else pick_names(names, ran, "these runs have")
    for run in runs:
        run.rows = [
            row for row in run.rows if row["task"] in wanted and subset.lower() in (ALL, row["variant"])
        ]
    entrants = group(runs)
    order = runs[0].manifest.get("types", ())
    common = _by_type(entrants, order)
    if not common:
        raise InputError("these runs have no scored task in common.")
    standings = [_standing(entrant, common) for entrant in entrants]
    duels = [
        _duel(entrants[0], rival, kind, keys)
        for rival in entrants[1:]
        for kind, keys in _by_type([entrants[0], rival], order).items()
    ]
    warnings = differences(entrants)
    if left_out := len(set().union(*(entrant.rows for entrant in entrants))) - len(common[ALL]):
        warnings.append(f"The scores leave out {counted(left_out, 'task')} that some entrants did not run.")
    warnings += filter(None, (_llm_warning(entrant, common[ALL]) for entrant in entrants))
    tasks = {key: kind for kind, keys in common.items() if kind != ALL for key in keys}
    return Comparison(tasks, {kind: len(keys) for kind, keys in common.items()}, standings, duels, warnings)


def bootstrap(values: Sequence[float], datasets: Sequence[str]) -> Estimate:
    """A percentile interval. Whole datasets are resampled, since the variants of one are not independent."""
    _, index = np.unique(datasets, return_inverse=True)
    sums, counts = np.bincount(index, weights=values), np.bincount(index)
    if len(sums) < 2:
        return Estimate(fmean(values), None, None)
    rng = np.random.default_rng(0)
    means = []
    for _ in range(RESAMPLES // 500):  # in batches, to bound the memory on thousands of tasks
        picks = rng.integers(len(sums), size=(500, len(sums)))
        means.append(sums[picks].sum(axis=1) / counts[picks].sum(axis=1))
    low, high = np.quantile(means, [0.025, 0.975])
    return Estimate(fmean(values), float(low), float(high))


def cause(row: Row) -> str | None:
    """Why a task went wrong, without the detail that would make every cause unique."""
    if row.get("llm_failure"):
        return "the LLM failed"
    text = row.get("error") or ("" if row.get("valid", True) else row.get("note") or "invalid output")
    if text and not row.get("error") and row.get("stopped"):
        return f"{text.partition(':')[0]} ({row['stopped']})"
    return text.partition(":")[0][:80] or None


def _by_type(entrants: Sequence[Entrant], order: Sequence[str]) -> dict[str, list[Key]]:
    shared = sorted(set.intersection(*(set(entrant.rows) for entrant in entrants)))
    rows = {key: entrants[0].rows[key][0] for key in shared}
    kinds = ordered_types(rows.values(), order)
    found = {kind: [key for key in shared if rows[key]["type"] == kind] for kind in kinds}
    return {**found, ALL: shared} if shared else {}


def _standing(entrant: Entrant, common: dict[str, list[Key]]) -> Standing:
    tasks = {key: (100 * entrant.mean(key, "score"), entrant.mean(key, "seconds")) for key in common[ALL]}
    rows = [row for key in tasks for row in entrant.rows[key]]
    return Standing(
        label=entrant.label,
        seeds=len({run.conditions["seed"] for run in entrant.runs}),
        scores={
            kind: bootstrap([tasks[key][0] for key in keys], [name for name, _ in keys])
            for kind, keys in common.items()
        },
        valid=100 * fmean(entrant.mean(key, "valid") for key in tasks),
        median_seconds=median(seconds for _, seconds in tasks.values()),
        longest_seconds=max(row["seconds"] for row in rows),
        tokens=fmean(entrant.mean(key, "tokens") for key in tasks),
        llm_failures=sum(bool(row.get("llm_failure")) for row in rows),
        causes=Counter(filter(None, map(cause, rows))).most_common(),
        tasks=tasks,
    )


def _duel(first: Entrant, rival: Entrant, kind: str, keys: Sequence[Key]) -> Duel:
    gains = [100 * (first.mean(key, "score") - rival.mean(key, "score")) for key in keys]
    wins, losses = sum(gain >= TIE for gain in gains), sum(gain <= -TIE for gain in gains)
    estimate = bootstrap(gains, [name for name, _ in keys])
    return Duel(rival.label, kind, estimate, wins, len(gains) - wins - losses, losses)


def _llm_warning(entrant: Entrant, keys: Sequence[Key]) -> str | None:
    failed = sum(bool(row.get("llm_failure")) for key in keys for row in entrant.rows[key])
    if not failed:
        return None
    strict = fmean(
        fmean(0 if row.get("llm_failure") else row["score"] for row in entrant.rows[key]) for key in keys
    )
    return (
        f"† The LLM of {entrant.label} failed on {counted(failed, 'task')}, so those scores are not its own. "
        f"With them counted 0, its mean is {100 * strict:.2f}."
    )
