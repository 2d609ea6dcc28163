"""The table of one run's scores by task type."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from statistics import fmean, median

from evaluation.model import Row, Suite


def ordered_types(rows: Iterable[Row], order: Sequence[str]) -> list[str]:
    present = {row["type"] for row in rows}
    return [name for name in order if name in present] + sorted(present - set(order))


def summarise(rows: Sequence[Row], suite: Suite) -> str:
    """One column per task type. A failed task counts 0; an unscorable one is left out."""
    scored = [row for row in rows if row["score"] is not None]
    kinds = ordered_types(scored, suite.types)
    columns = {name: [row for row in scored if row["type"] == name] for name in kinds}
    if scored:
        columns["all"] = scored
    groups = columns.values()
    table = [
        ["", *columns],
        ["score", *(f"{100 * fmean(row['score'] for row in group):.2f}" for group in groups)],
        ["tasks", *(str(len(group)) for group in groups)],
        ["valid", *(str(sum(row["valid"] for row in group)) for group in groups)],
    ]
    if all("seconds" in row for row in scored):
        table.append(["median s", *(f"{median(row['seconds'] for row in group):.1f}" for group in groups)])
        table.append(["longest s", *(f"{max(row['seconds'] for row in group):.1f}" for group in groups)])
    lines = [*suite.details(scored), align(table)] if scored else []
    if unscorable := len(rows) - len(scored):
        lines.append(f"{unscorable} of {len(rows)} tasks cannot be scored here and are left out.")
    if failed := sum(bool(row.get("llm_failure")) for row in rows):
        lines.append(
            f"WARNING: the LLM failed on {failed} of {len(rows)} tasks; those scores are not its own."
        )
    return "\n".join(lines)


def align(table: Sequence[Sequence[str]], left: int = 1) -> str:
    """Plain text, with the first `left` columns flush left and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[i]) if i < left else cell.rjust(widths[i]) for i, cell in enumerate(line)
        ).rstrip()
        for line in table
    )
