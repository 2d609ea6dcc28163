"""Writes a comparison for the terminal, or as Markdown, CSV or a web page."""

from __future__ import annotations

import csv
import io
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from evaluation.compare.analysis import ALL, Comparison, Estimate
from evaluation.summary import align


class Table(NamedTuple):
    """`lines` starts with the header. The first `left` columns hold text, the others figures."""

    title: str
    lines: list[list[str]]
    left: int = 1


class Page(NamedTuple):
    """A comparison, ready for any format. `records` are the CSV's lines, and `fields` the template's."""

    tables: list[Table]
    records: list[list[Any]]
    warnings: list[str]
    template: str
    fields: dict[str, Any]


def scores_page(comparison: Comparison) -> Page:
    fields = {"comparison": comparison, "plot": Plot.of(comparison)}
    return Page(tables(comparison), records(comparison), comparison.warnings, "page", fields)


def tables(comparison: Comparison) -> list[Table]:
    standings = comparison.standings
    header = ["solver", "seeds", *(f"{kind} ({count})" for kind, count in comparison.counts.items())]
    scores = [[*header, "95% interval", "valid %", "median s", "longest s", "tokens/task"]]
    for standing in standings:
        label = standing.label + (" †" if standing.llm_failures else "")
        means = [f"{estimate.mean:.2f}" for estimate in standing.scores.values()]
        spread = interval(standing.scores[ALL], ".2f")
        costs = [f"{n:.1f}" for n in (standing.valid, standing.median_seconds, standing.longest_seconds)]
        scores.append([label, str(standing.seeds), *means, spread, *costs, f"{standing.tokens:,.0f}"])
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


def records(comparison: Comparison) -> list[list[Any]]:
    """A line for each entrant and task type. `gain` is the first entrant's over this one."""
    duels = {(duel.rival, duel.type): duel for duel in comparison.duels}
    paired = ["gain", "gain_low", "gain_high", "wins", "ties", "losses"]
    overall = ["valid_percent", "median_seconds", "longest_seconds", "tokens_per_task", "llm_failures"]
    lines = [["solver", "type", "tasks", "score", "low", "high", *paired, *overall]]
    for standing in comparison.standings:
        costs = [standing.valid, standing.median_seconds, standing.longest_seconds, standing.tokens]
        for kind, estimate in standing.scores.items():
            duel = duels.get((standing.label, kind))
            cells: list[Any] = [standing.label, kind, comparison.counts[kind], *estimate]
            cells += [*duel.gain, duel.wins, duel.ties, duel.losses] if duel else [None] * len(paired)
            cells += [*costs, standing.llm_failures] if kind == ALL else [None] * len(overall)
            lines.append(cells)
    return lines


def interval(estimate: Estimate, style: str) -> str:
    return "n/a" if estimate.low is None else f"{estimate.low:{style}} to {estimate.high:{style}}"


def as_text(page: Page) -> str:
    parts = [f"{table.title}\n{align(table.lines, table.left)}" for table in page.tables]
    parts.append("\n".join(f"Warning: {warning}" for warning in page.warnings))
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", "\n\n".join(parts)).rstrip() + "\n"


def as_markdown(page: Page) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\|*`<>\[\]&]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))

    parts = []
    for table in page.tables:
        header, *body = ([escape(cell) for cell in line] for line in table.lines)
        rule = ["---" if i < table.left else "--:" for i in range(len(header))]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *body))
        parts.append(f"**{escape(table.title)}**\n\n{grid}")
    parts += [f"Warning: {escape(warning)}" for warning in page.warnings]
    return "\n\n".join(parts) + "\n"


def as_csv(page: Page) -> str:
    text = io.StringIO()
    rounded = ([round(cell, 4) if isinstance(cell, float) else cell for cell in row] for row in page.records)
    csv.writer(text, lineterminator="\n").writerows(rounded)
    return text.getvalue()


def as_html(page: Page) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template(f"{page.template}.html.jinja")
    return template.render(tables=page.tables, warnings=page.warnings, **page.fields)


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


FORMATS = {"text": as_text, "markdown": as_markdown, "csv": as_csv, "html": as_html}
SUFFIXES = {".txt": "text", ".md": "markdown", ".csv": "csv", ".html": "html"}
