"""Write `pipeline.py`: the chosen blocks' own text, the plan that joins them, and the runtime."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from prism.ensemble.select import Ensemble, Member
from prism.export.literals import WIDTH, flat, literal
from prism.sandbox.bundle import bundle_parts
from prism.trials.pipeline import Block, as_function

RUNTIME = ("Ensemble", "Share", "Step", "command_line", "fit_share", "combine")
HEADER = '''"""A pipeline written by PRISM. It needs only the libraries that it imports.

    python pipeline.py TRAIN TEST OUT.csv

Read it from the top:
1. Blocks: one function each, for the steps that won in validation.
2. Plan: which blocks make up each pipeline of the ensemble, and how the columns are read.
3. Runtime: general code to read tables, fit the plan and write predictions.
"""
'''


def render(layout: dict[str, Any], ensembles: Sequence[Ensemble]) -> str:
    blocks = [
        block for ensemble in ensembles for member in ensemble.members for block in member.pipeline.blocks
    ]
    blocks += [block for ensemble in ensembles for block, _ in ensemble.adjustments]
    names = function_names(blocks)
    imports, runtime = bundle_parts(("prism.runtime.solution",), RUNTIME)
    plan = "".join(ensemble_text(ensemble, names) for ensemble in ensembles)
    sections = [
        f"{HEADER}\n{imports}",
        banner("1. Blocks"),
        *(as_function(name, source).rstrip() for source, name in names.items()),
        banner("2. Plan"),
        f"def plan() -> list[Ensemble]:\n    return [\n{plan}    ]",
        f"LAYOUT = {literal(layout, 0, len('LAYOUT = '))}",
        banner("3. Runtime"),
        runtime.rstrip(),
        'if __name__ == "__main__":\n    command_line(LAYOUT, plan())\n',
    ]
    return "\n\n\n".join(sections)


def banner(title: str) -> str:
    return f"# {title} ".ljust(WIDTH, "-")


def function_names(blocks: Sequence[Block]) -> dict[str, str]:
    """A distinct identifier for each distinct block text."""
    names: dict[str, str] = {}
    for block in blocks:
        if block.source not in names:
            stem = re.sub(r"[^a-z0-9]+", "_", f"{block.stage} {block.name}".lower()).strip("_")
            candidates = (
                f"{stem}_block" if n == 1 else f"{stem}_block_{n}" for n in range(1, len(blocks) + 2)
            )
            names[block.source] = next(name for name in candidates if name not in names.values())
    return names


def step_text(block: Block, names: dict[str, str]) -> str:
    return f"Step({flat(block.stage)}, {flat(block.name)}, {names[block.source]}, {flat(block.params)})"


def share_text(member: Member, names: dict[str, str]) -> list[str]:
    limit = "" if member.rows is None else f", rows={member.rows}"
    steps = [f"    {step_text(block, names)}," for block in member.pipeline.blocks]
    return [f"Share(weight={member.weight}, threads={member.threads}{limit}, steps=[", *steps, "]),"]


def ensemble_text(ensemble: Ensemble, names: dict[str, str]) -> str:
    task = ensemble.task
    shares = [line for member in ensemble.members for line in share_text(member, names)]
    adjustments = [f"({step_text(b, names)}, {literal(state, 16, 40)})," for b, state in ensemble.adjustments]
    lines = [f"target={literal(task.target.spec(), 12, 7)},"]
    for name, items in (("shares", shares), ("adjustments", adjustments)):
        lines += [f"{name}=[", *(f"    {item}" for item in items), "],"] if items else [f"{name}=[],"]
    lines += [f"trivial={literal(task.trivial().tolist(), 12, 8)},", f"ctx={literal(task.ctx, 12, 4)},"]
    return "        Ensemble(\n" + "".join(f"            {line}\n" for line in lines) + "        ),\n"
