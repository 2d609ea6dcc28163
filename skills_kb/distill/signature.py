"""Spot a technique in a syntax tree by a skill's `recognise` signature. docs/distilling.md has the syntax."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from fnmatch import translate
from typing import NamedTuple

from skills_kb.errors import SkillError

OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<",
    ast.Gt: ">",
    ast.GtE: ">",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.USub: "-",
}
TERM = re.compile(r'(?:"[^"]*"|[^\s"])+')
CHOICE = re.compile(r'(?:"[^"]*"|[^,"])+')
WORD = r"[\w.*:+-]+"


class Statement(NamedTuple):
    """A simple statement, or the head of a compound one, as a set of facts such as `call groupby`."""

    line: int
    facts: frozenset[str]


def last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def setting(key: str, value: ast.AST) -> Iterator[str]:
    if isinstance(value, ast.UnaryOp) and isinstance(value.op, ast.USub):
        yield f"key {key}=-{getattr(value.operand, 'value', '')}"
    else:
        yield f"key {key}={value.value if isinstance(value, ast.Constant) else last_name(value)!s}"
    yield f"key {key}="
    yield f"name {key}"


def facts_of(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Name() | ast.Attribute():
            yield f"name {last_name(node)}"
        case ast.Call():
            yield f"call {last_name(node.func)}"
        case ast.Constant(value=str(text)) if len(text) <= 60:
            yield f"text {text}"
            yield f"name {text}"
        case ast.Constant(value=int(number) | float(number)) if abs(number) < 1e12:
            yield f"name {number}"
        case ast.keyword(arg=str(key)):
            yield from setting(key, node.value)
        case ast.Dict():
            for name, value in zip(node.keys, node.values, strict=True):
                if isinstance(name, ast.Constant) and isinstance(name.value, str):
                    yield from setting(name.value, value)
        case ast.Assign(targets=[ast.Subscript(slice=ast.Constant(value=str(key)))]):
            yield from setting(key, node.value)
        case _ if type(node) in OPERATORS:
            yield f"op {OPERATORS[type(node)]}"


def statements(body: Sequence[ast.AST]) -> list[Statement]:
    """Imports and docstrings are left out: naming a technique is not using it."""
    found, waiting = [], list(body)
    while waiting:
        statement = waiting.pop()
        if isinstance(statement, ast.Import | ast.ImportFrom) or (
            isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        ):
            continue
        facts: set[str] = set()
        nodes = [statement]
        while nodes:
            node = nodes.pop()
            facts.update(fact.lower() for fact in facts_of(node))
            for child in ast.iter_child_nodes(node):
                (waiting if isinstance(child, ast.stmt) else nodes).append(child)
        found.append(Statement(getattr(statement, "lineno", 0), frozenset(facts)))
    return sorted(found, key=lambda statement: statement.line)


def wanted_fact(choice: str) -> str:
    if found := re.fullmatch(r'"([^"]*)"', choice):
        return f"text {found[1]}"
    if choice.startswith("op:") and choice[3:] in OPERATORS.values():
        return f"op {choice[3:]}"
    if found := re.fullmatch(rf"({WORD})\(\)", choice):
        return f"call {found[1].rpartition('.')[2]}"
    if found := re.fullmatch(rf'({WORD})="?({WORD})?"?', choice):
        return f"key {found[1]}={found[2] or ''}"
    if re.fullmatch(WORD, choice):
        return f"name {choice}"
    raise SkillError(f'recognise has {choice!r}; expected a term like fit(), key=value, "text", op:/ or name')


class Term:
    def __init__(self, text: str) -> None:
        self.absent = text.startswith("!")
        facts = [wanted_fact(choice).lower() for choice in CHOICE.findall(text.removeprefix("!")) or [text]]
        self.exact = {fact for fact in facts if "*" not in fact or fact.startswith("op ")}
        wild = [translate(re.sub(r"([\[?])", r"[\1]", fact)) for fact in facts if fact not in self.exact]
        self.pattern = re.compile("|".join(wild)) if wild else None

    def occurs(self, facts: frozenset[str]) -> bool:
        return not self.exact.isdisjoint(facts) or bool(self.pattern and any(map(self.pattern.match, facts)))


class Signature:
    """Alternatives, each of groups that must all occur in a passage, each of terms that share a statement."""

    def __init__(self, text: str) -> None:
        self.alternatives: list[list[list[Term]]] = [[[]]] if text.strip() else []
        for word in TERM.findall(text):
            if word == "|":
                self.alternatives.append([[]])
            elif word == "&":
                self.alternatives[-1].append([])
            else:
                self.alternatives[-1][-1].append(Term(word))
        for groups in self.alternatives:
            if not all(groups) or all(term.absent for term in groups[0]):
                raise SkillError(f"recognise has a part that asks for nothing: {text!r}")
        # Terms without wildcards come first, as they are the quickest to rule out.
        self.essentials = [
            sorted(
                (t for terms in groups for t in terms if not t.absent), key=lambda term: bool(term.pattern)
            )
            for groups in self.alternatives
        ]

    def may_be_in(self, facts: frozenset[str]) -> bool:
        """A quick test on a whole file, which spares looking at its passages one by one."""
        return any(all(term.occurs(facts) for term in terms) for terms in self.essentials)

    def find(self, passage: Sequence[Statement], everything: frozenset[str]) -> int | None:
        """The line where the technique is, if anywhere. `everything` is the union of the passage's facts."""
        for groups, essential in zip(self.alternatives, self.essentials, strict=True):
            if all(term.occurs(everything) for term in essential):
                lines = [line_of(terms, passage, everything) for terms in groups]
                if None not in lines:
                    return lines[0]
        return None


def line_of(terms: list[Term], passage: Sequence[Statement], everything: frozenset[str]) -> int | None:
    if all(term.absent for term in terms):
        return None if any(term.occurs(everything) for term in terms) else 0
    matches = (s.line for s in passage if all(term.occurs(s.facts) != term.absent for term in terms))
    return next(matches, None)
