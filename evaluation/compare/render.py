"""Writes a comparison for the terminal, or as Markdown, CSV or a web page."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from evaluation.compare.analysis import ALL, Comparison, Estimate
from evaluation.summary import align


class Table(NamedTuple):
    """`lines` starts with the header. The first `left` columns hold text, the others figures."""

    title: str
    lines: list[list[str]]
    left: int = 1


def tables(comparison: Comparison) -> list[Table]:
    standings = comparison.standings
    header = ["solver", "seeds", *(f"{kind} ({count})" for kind, count in comparison.counts.items())]
    scores = [[*header, "95% interval", "valid %", "median s", "longest s", "tokens/task"]]
    for standing in standings:
        scores.append(
            [
                standing.label + (" †" if standing.llm_failures else ""),
                str(standing.seeds),
                *(f"{estimate.mean:.2f}" for estimate in standing.scores.values()),
                interval(standing.scores[ALL], ".2f"),
                *(
                    f"{value:.1f}"
                    for value in (standing.valid, standing.median_seconds, standing.longest_seconds)
                ),
                f"{standing.tokens:,.0f}",
            ]
        )
    duels = [["against", "type", "gain", "95% interval", "wins", "ties", "losses"]]
    for duel in comparison.duels:
        record = map(str, (duel.wins, duel.ties, duel.losses))
        duels.append([duel.rival, duel.type, f"{duel.gain.mean:+.2f}", interval(duel.gain, "+.2f"), *record])
    causes = [["solver", "cause", "tasks"]]
    causes += [
        [standing.label, cause, str(count)] for standing in standings for cause, count in standing.causes
    ]
    found = [
        Table("Scores on the tasks in common", scores),
        Table(f"Paired gain of {standings[0].label}", duels, 2),
        Table("Failures", causes, 2),
    ]
    return [table for table in found if len(table.lines) > 1]


def interval(estimate: Estimate, style: str) -> str:
    return "n/a" if estimate.low is None else f"{estimate.low:{style}} to {estimate.high:{style}}"


def as_text(tables: list[Table], warnings: list[str]) -> str:
    parts = [f"{table.title}\n{align(table.lines, table.left)}" for table in tables]
    parts.append("\n".join(f"Warning: {warning}" for warning in warnings))
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", "\n\n".join(parts)).rstrip() + "\n"


def as_markdown(tables: list[Table], warnings: list[str]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\|*`<>\[\]&]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))

    parts = []
    for table in tables:
        header, *body = ([escape(cell) for cell in line] for line in table.lines)
        rule = ["---" if i < table.left else "--:" for i in range(len(header))]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *body))
        parts.append(f"**{escape(table.title)}**\n\n{grid}")
    parts += [f"Warning: {escape(warning)}" for warning in warnings]
    return "\n\n".join(parts) + "\n"


def as_csv(comparison: Comparison) -> str:
    """A line for each entrant and task type. `gain` is the first entrant's over this one."""
    duels = {(duel.rival, duel.type): duel for duel in comparison.duels}
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    paired = ["gain", "gain_low", "gain_high", "wins", "ties", "losses"]
    overall = ["valid_percent", "median_seconds", "longest_seconds", "tokens_per_task", "llm_failures"]
    writer.writerow(["solver", "type", "tasks", "score", "low", "high", *paired, *overall])
    for standing in comparison.standings:
        costs = [standing.valid, standing.median_seconds, standing.longest_seconds, standing.tokens]
        for kind, estimate in standing.scores.items():
            duel = duels.get((standing.label, kind))
            cells: list[Any] = [standing.label, kind, comparison.counts[kind], *estimate]
            cells += [*duel.gain, duel.wins, duel.ties, duel.losses] if duel else [None] * len(paired)
            cells += [*costs, standing.llm_failures] if kind == ALL else [None] * len(overall)
            writer.writerow(round(cell, 4) if isinstance(cell, float) else cell for cell in cells)
    return text.getvalue()


def as_html(tables: list[Table], warnings: list[str], template: str = "page", **more: Any) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(f"{template}.html.jinja").render(tables=tables, warnings=warnings, **more)


class Plot(NamedTuple):
    """The axes of score against time: `seconds` ticks on a log scale, `points` ticks on a linear one."""

    seconds: list[float]
    points: list[float]

    @classmethod
    def of(cls, comparison: Comparison) -> Plot:
        times = [max(standing.median_seconds, 0.01) for standing in comparison.standings]
        ticks = [step * 10.0**power for power in range(-3, 7) for step in (1, 2, 5)]
        seconds = [tick for tick in ticks if min(times) / 3 < tick < max(times) * 3]
        scores = [value for one in comparison.standings for value in one.scores[ALL] if value is not None]
        step = next(step for step in (1, 2, 5, 10, 20) if max(scores) - min(scores) <= 6 * step)
        first = min(math.floor(min(scores) / step), 100 // step - 1)
        last = max(math.ceil(min(max(scores), 100) / step), first + 1)
        return cls(seconds, [step * i for i in range(first, last + 1)])

    def x(self, seconds: float) -> float:
        share = math.log(max(seconds, 0.01) / self.seconds[0]) / math.log(self.seconds[-1] / self.seconds[0])
        return round(80 + 620 * share, 1)

    def y(self, points: float) -> float:
        return round(310 - 290 * (points - self.points[0]) / (self.points[-1] - self.points[0]), 1)


FORMATS: dict[str, Callable[[Comparison], str]] = {
    "text": lambda found: as_text(tables(found), found.warnings),
    "markdown": lambda found: as_markdown(tables(found), found.warnings),
    "csv": as_csv,
    "html": lambda found: as_html(tables(found), found.warnings, comparison=found, plot=Plot.of(found)),
}
SUFFIXES = {".txt": "text", ".md": "markdown", ".csv": "csv", ".html": "html"}
