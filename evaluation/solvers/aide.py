"""AIDE, reimplemented: draft several scripts, then debug a failed one or improve the best."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass

from evaluation.attempt import Attempt
from evaluation.solvers.workbench import Script, Workbench

DEBUG_PROBABILITY = 0.5
DEEPEST_DEBUG = 3


@dataclass(eq=False)
class Node:
    script: Script
    parent: Node | None = None

    @property
    def buggy(self) -> bool:
        return self.script.score is None

    @property
    def debug_depth(self) -> int:
        return self.parent.debug_depth + 1 if self.parent and self.parent.buggy else 0


def choose(nodes: Sequence[Node], drafts: int, chance: random.Random) -> Node | None:
    """The node to debug or improve; None for a new draft."""
    if sum(node.parent is None for node in nodes) < drafts:
        return None
    if chance.random() < DEBUG_PROBABILITY:
        parents = {node.parent for node in nodes}
        leaves = [node for node in nodes if node.buggy and node not in parents]
        if fixable := [node for node in leaves if node.debug_depth <= DEEPEST_DEBUG]:
            return chance.choice(fixable)
    return max((node for node in nodes if not node.buggy), key=lambda node: node.script.rank, default=None)


def solve(attempt: Attempt) -> None:
    bench = Workbench(attempt, temperature=0.5)
    nodes: list[Node] = []
    for _ in range(bench.size("steps")):
        parent = choose(nodes, bench.size("drafts"), bench.random)
        step = "draft" if parent is None else "debug" if parent.buggy else "improve"
        memory = [node.script for node in nodes if not node.buggy]
        script = bench.run(bench.write(f"aide.{step}", memory=memory, parent=parent and parent.script))
        bench.review(script)
        bench.note(step, script, parent=parent and nodes.index(parent))
        nodes.append(Node(script, parent))
