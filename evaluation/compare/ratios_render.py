"""Lays out a comparison of error ratios as a page, which render.py writes in any format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, median
from typing import Any

from evaluation.compare.analysis import cause
from evaluation.compare.ratios import Ratios, Side
from evaluation.compare.render import Page, Table, interval
from evaluation.model import Row


def ratios_page(ratios: Ratios) -> Page:
    return Page(tables(ratios), records(ratios), ratios.warnings, "ratios", {"comparison": ratios})


def tables(ratios: Ratios) -> list[Table]:
    sides = ratios.sides
    duels = [["against", "kind", "tasks", "geometric mean", "95% interval", "median", "95% interval"]]
    duels[0] += ["wins", "ties", "losses", "worst"]
    for duel in ratios.duels:
        line = [duel.rival, duel.kind, str(duel.tasks)]
        for estimate in (duel.geometric_mean, duel.median):
            line += [f"{estimate.mean:.3f}", interval(estimate, ".3f")]
        duels.append([*line, *map(str, (duel.wins, duel.ties, duel.losses)), f"{duel.worst:.3f}"])
    costs = [["solver", "tasks", "valid %", "budget s", "median s", "longest s", "tokens/task"]]
    errors = [["task", "kind", "metric", *(side.label for side in sides)]]
    for name, kind in ratios.tasks.items():
        metric = sides[0].rows[name][0].get("metric", "")
        errors.append([name, kind, metric, *(_error(side.rows.get(name, [])) for side in sides)])
    causes = [["solver", "cause", "tasks"]]
    for side in sides:
        rows = [row for name in ratios.tasks for row in side.rows.get(name, [])]
        costs.append(_costs(side, rows))
        counts = Counter(filter(None, map(cause, rows)))
        causes += [[side.label, why, str(count)] for why, count in counts.most_common()]
    found = [
        Table(f"Error of {sides[0].label} over each other's; below 1 is better", duels, 2),
        Table("Solvers", costs),
        Table("Error on each task", errors, 3),
        Table("Failures", causes, 2),
    ]
    return [table for table in found if len(table.lines) > 1]


def _costs(side: Side, rows: Sequence[Row]) -> list[str]:
    seconds = [row["seconds"] for row in rows if row["seconds"] is not None]
    return [
        side.label,
        str(len({row["task"] for row in rows})),
        f"{100 * fmean(row['valid'] for row in rows):.1f}",
        f"{side.budget:g}",
        *(f"{measure(seconds):.1f}" if seconds else "n/a" for measure in (median, max)),
        f"{fmean(row.get('tokens', 0) for row in rows):,.0f}",
    ]


def _error(repeats: Sequence[Row]) -> str:
    if failed := sum(row.get("test_error") is None for row in repeats):
        return "failed" if failed == len(repeats) else f"failed {failed} of {len(repeats)}"
    return f"{fmean(row['test_error'] for row in repeats):.6g}" if repeats else ""


def records(ratios: Ratios) -> list[list[Any]]:
    """A line for each rival and kind of task."""
    centres = [f"{name}{end}" for name in ("geometric_mean", "median") for end in ("", "_low", "_high")]
    lines: list[Any] = [["solver", "against", "kind", "tasks", *centres, "wins", "ties", "losses", "worst"]]
    for duel in ratios.duels:
        cells = [ratios.sides[0].label, duel.rival, duel.kind, duel.tasks, *duel.geometric_mean, *duel.median]
        lines.append([*cells, duel.wins, duel.ties, duel.losses, duel.worst])
    return lines
