"""ML-Master, reimplemented: Monte Carlo tree search over scripts, remembering a node's siblings."""

from __future__ import annotations

import io
import math
from dataclasses import dataclass, field

import pandas as pd

from evaluation import tables
from evaluation.attempt import Attempt
from evaluation.solvers.question import Request, read_question
from evaluation.solvers.workbench import Script, Workbench

IMPROVEMENTS = 3
SMALLEST_GAIN = 1e-4
MISSES_ALLOWED = 3
DEBUGS_BEFORE_RETURN = 3
DEBUGS_BEFORE_TERMINAL = 20


@dataclass(eq=False)
class Node:
    """The root has an empty script. `local_best` and `misses` follow the chain that led here."""

    script: Script
    slots: int
    parent: Node | None = None
    number: int | None = None
    children: list[Node] = field(default_factory=list)
    visits: int = 0
    reward: float = 0.0
    terminal: bool = False
    improving: bool = False
    local_best: float = -math.inf
    misses: int = 0
    debug_depth: int = 0

    @property
    def buggy(self) -> bool:
        return self.parent is not None and self.script.score is None

    def uct(self, parent_visits: int, exploration: float) -> float:
        if not self.visits:
            return math.inf
        return self.reward / self.visits + exploration * math.sqrt(math.log(parent_visits) / self.visits)


def exploration(step: int, steps: int, drafts: int) -> float:
    """Wide at first, then falling by 0.01 a step."""
    if step > 0.7 * steps:
        return 0.5
    return max(0.5, 1.414 - 0.01 * max(0, step - min(drafts * IMPROVEMENTS**2, 0.3 * steps)))


def select(node: Node, weight: float) -> Node:
    while not node.terminal and node.children and (len(node.children) >= node.slots or node.improving):
        visits = node.visits
        node = max(node.children, key=lambda child: child.uct(visits, weight))
    return node


def backpropagate(leaf: Node, reward: float) -> None:
    node: Node | None = leaf
    while node:
        node.visits += 1
        node.reward += reward
        node.misses = 0
        node.improving = leaf.improving and node.parent is not None
        node = node.parent


def grow(parent: Node, script: Script, number: int) -> tuple[Node, bool]:
    """The new child, and whether its chain ends there, sending the search back to the root."""
    child = Node(script, IMPROVEMENTS, parent, number, local_best=parent.local_best, misses=parent.misses)
    parent.children.append(child)
    if child.buggy:
        child.slots = 1
        child.debug_depth = parent.debug_depth + 1 if parent.buggy else 0
        child.terminal = child.debug_depth >= DEBUGS_BEFORE_TERMINAL
        return child, child.debug_depth >= DEBUGS_BEFORE_RETURN
    if script.rank - parent.local_best >= SMALLEST_GAIN:
        child.local_best, child.misses, child.improving = script.rank, 0, True
    else:
        child.misses += 1
        child.terminal = child.misses > MISSES_ALLOWED
    return child, parent.buggy or child.terminal


def solve(attempt: Attempt) -> None:
    bench = Workbench(attempt, temperature=0.5)
    request = read_question(attempt.question, attempt.files)
    steps, drafts = bench.size("steps"), bench.size("drafts")
    root = Node(Script("", ""), drafts)
    node: Node | None = None
    record, broke_record, number = -math.inf, False, 0
    for step in range(steps):
        node = node or select(root, exploration(step, steps, drafts))
        if node.terminal:
            backpropagate(node, 0)
            node = None
            continue
        kind = "draft" if node is root else "debug" if node.buggy else "improve"
        siblings = [child.script for child in node.children]
        script = bench.run(bench.write(f"ml_master.{kind}", parent=node.script, siblings=siblings))
        bench.review(script)
        if script.prediction is not None and (fault := format_fault(script.prediction, request)):
            script.score, script.prediction = None, None
            script.output += f"\nThe format check rejected prediction.csv: {fault}."
        bench.note(kind, script, parent=node.number)
        broke_record, record = broke_record or script.rank > record, max(record, script.rank)
        node, ended = grow(node, script, number)
        number += 1
        if ended:
            backpropagate(node, -1 if node.buggy else 1 + broke_record)
            node, broke_record = None, False


def format_fault(prediction: bytes, request: Request) -> str | None:
    """Stands in for MLE-bench's format server. It compares with the test file, never with labels."""
    keys = tables.keys(request.test, request.id)
    try:
        made = pd.read_csv(io.BytesIO(prediction), dtype=str, keep_default_na=False)
    except ValueError as error:
        return f"it cannot be read as CSV ({error})"
    if missing := [name for name in (*keys, *request.targets) if name not in made]:
        return f"it lacks the columns {missing}"
    joined = keys.astype("str").merge(made)
    if len(joined) != len(keys):
        return f"it needs one row for each row of {request.test.name}, with {list(keys)} spelled as there"
    return "some predictions are empty" if (joined[request.targets] == "").any(axis=None) else None
