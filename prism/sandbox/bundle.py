"""Copy runtime code into a text that runs where this project is not installed."""

from __future__ import annotations

import ast
import importlib.util
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from prism.trials.pipeline import parsed

PROJECT = ("prism", "profilers")


@dataclass(frozen=True)
class Definition:
    """A top-level statement. `is_import` marks the import of one name from outside the project."""

    text: str
    binds: frozenset[str]
    uses: frozenset[str]
    is_import: bool = False


def bundle(modules: Iterable[str], names: Iterable[str]) -> str:
    """The named definitions and all that they use, with their imports first."""
    return "\n\n\n".join(bundle_parts(tuple(modules), tuple(names)))


@cache
def bundle_parts(modules: tuple[str, ...], names: tuple[str, ...]) -> tuple[str, str]:
    """The same as two texts: the imports, and the definitions in an order in which they can run."""
    definitions: dict[Definition, None] = {}
    for module in modules:
        definitions.update(dict.fromkeys(definitions_of(module)))
    by_name: dict[str, list[Definition]] = {}
    for definition in definitions:
        for name in definition.binds:
            by_name.setdefault(name, []).append(definition)
    if missing := [name for name in names if name not in by_name]:
        raise LookupError(f"{missing} not defined in {modules}")

    needed: set[Definition] = set()
    pending = list(names)
    while pending:
        name = pending.pop()
        found = by_name.get(name, [])
        if len(found) > 1 and not all(d.is_import for d in found):
            raise LookupError(f"{name!r} is defined more than once in {modules} and what they import")
        for definition in set(found) - needed:
            needed.add(definition)
            pending.extend(definition.uses)

    body = [d.text for d in definitions if d in needed and not d.is_import]
    return import_section(d.text for d in needed if d.is_import), "\n\n\n".join(body) + "\n"


def import_section(statements: Iterable[str]) -> str:
    """As a person would write it: the standard library apart from the rest, and one line for each module."""
    lines: dict[str, list[str]] = {}
    for text in sorted(statements, key=lambda text: (text.startswith("from "), text)):
        start, _, name = text.rpartition("import ")
        lines.setdefault(f"{start}import" if start else text, []).extend([name] if start else [])
    standard: list[str] = []
    others: list[str] = []
    for start, names in lines.items():
        is_standard = start.split()[1].split(".")[0] in sys.stdlib_module_names
        (standard if is_standard else others).append(f"{start} {', '.join(names)}".rstrip())
    groups = (["from __future__ import annotations"], standard, others)
    return "\n\n".join("\n".join(group) for group in groups if group)


@cache
def definitions_of(module: str) -> tuple[Definition, ...]:
    """A module's definitions, after those of the project modules that it imports."""
    spec = importlib.util.find_spec(module)
    if spec is None or spec.origin is None:
        raise LookupError(f"no module {module}")
    source = Path(spec.origin).read_text(encoding="utf-8")
    lines = source.split("\n")
    found: list[Definition] = []
    for node in parsed(source).body:
        if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] in PROJECT:
            found.extend(definitions_of(node.module or ""))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            found.extend(imports_in(node))
        elif binds := bound_names(node):
            uses = frozenset(n.id for n in ast.walk(node) if isinstance(n, ast.Name))
            found.append(Definition(text_with_comment(node, lines), binds, uses))
    return tuple(found)


def imports_in(node: ast.Import | ast.ImportFrom) -> list[Definition]:
    prefix = f"from {node.module} import" if isinstance(node, ast.ImportFrom) else "import"
    return [
        Definition(
            f"{prefix} {ast.unparse(alias)}",
            frozenset({alias.asname or alias.name.split(".")[0]}),
            frozenset(),
            is_import=True,
        )
        for alias in node.names
        if prefix != "from __future__ import"
    ]


def bound_names(node: ast.stmt) -> frozenset[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return frozenset({node.name})
    targets = node.targets if isinstance(node, ast.Assign) else []
    if isinstance(node, ast.AnnAssign):
        targets = [node.target]
    return frozenset(n.id for target in targets for n in ast.walk(target) if isinstance(n, ast.Name))


def text_with_comment(node: ast.stmt, lines: list[str]) -> str:
    start = min([node.lineno, *(d.lineno for d in getattr(node, "decorator_list", []))]) - 1
    while start and lines[start - 1].startswith("#"):
        start -= 1
    return "\n".join(lines[start : node.end_lineno])
