"""`prism skills learn`, and a skill's record in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skills_kb import Record, Skill


def record_lines(skill: Skill, record: Record) -> list[str]:
    return [
        f"- {challenge}: helped in {tally.wins / tally.runs:.0%} of {tally.runs} runs, "
        f"mean gain {tally.gain / tally.runs:+.2%}, time x{tally.cost / tally.runs:.2f}; "
        f"ranked as {record.chance(skill, challenge):.2f}"
        for challenge, tally in sorted(record.tallies.get(skill.name, {}).items())
    ] or ["Not measured yet: `prism skills learn` reads it from runs."]
