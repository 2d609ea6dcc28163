"""What a module's top-level statements bind and use, and how to rename those names. Nothing is run."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from skills_kb.syntax import parsed

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Unlinkable(Exception):
    """The text might mean something else beside other texts, or under other names."""


class Statement(NamedTuple):
    """A top-level statement with the comments above it. An import binds one name."""

    text: str
    binds: frozenset[str]
    uses: frozenset[str]
    is_import: bool = False


@lru_cache(maxsize=512)
def statements(source: str) -> tuple[Statement, ...]:
    """All but the docstring. The statements must not share lines."""
    tree, lines, start = parsed(source), source.split("\n"), 0
    found: list[Statement] = []
    for node in tree.body:
        text, start = "\n".join(lines[start : node.end_lineno]).strip("\n"), node.end_lineno or 0
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"from {node.module} import" if isinstance(node, ast.ImportFrom) else "import"
            found += [
                Statement(f"{prefix} {ast.unparse(alias)}", frozenset(bound(alias)), frozenset(), True)
                for alias in node.names
            ]
        elif node is not tree.body[0] or ast.get_docstring(tree) is None:
            uses = frozenset(name for _, name in references(node))
            found.append(Statement(text, frozenset(bound(node)), uses))
    return tuple(found)


def bound(node: ast.AST) -> Iterator[str]:
    """The names that a node binds in the scope where it stands."""
    if isinstance(node, ast.alias):
        yield node.asname or node.name.split(".")[0]
    elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        yield node.id
    elif name := getattr(node, "name", None) or getattr(node, "rest", None):
        yield name  # A definition, `except ... as`, or a pattern.
    if isinstance(node, ast.comprehension):
        yield from (n.target.id for n in ast.walk(node) if isinstance(n, ast.NamedExpr))
    elif not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        for child in ast.iter_child_nodes(node):
            yield from bound(child)


def references(
    node: Any,
    local: frozenset[str] = frozenset(),
    in_class: frozenset[str] = frozenset(),
    quoted: bool = False,
) -> Iterator[tuple[Any, str]]:
    """Each node that names something at module level, with that name.

    `local` holds the names of the enclosing functions, and `in_class` those of the class whose own body this
    is. With `quoted`, the node is part of an annotation, where strings name things too.
    """
    inner: list[Any] = []
    names: list[str] = []
    if isinstance(node, ast.Name) and node.id not in local | in_class:
        yield node, node.id
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in in_class:
        yield None, node.id  # The class's own name if it is bound by now, and otherwise the module's.
    elif quoted and isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield from ((node, word) for word in re.findall(r"\w+", node.value) if word not in local)
    elif isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        inner = node.body if isinstance(node.body, list) else [node.body]
        names = [name for part in inner for name in bound(part)]
        if isinstance(node, FUNCTIONS):
            every = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
            names += [arg.arg for arg in (*every, node.args.vararg, node.args.kwarg) if arg]
    elif isinstance(node, COMPREHENSIONS):
        first, *others = node.generators
        yield from references(first.iter, local, in_class)
        names = [name for generator in node.generators for name in bound(generator.target)]
        results = [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.comprehension)]
        for part in (*results, *first.ifs, *others):
            yield from references(part, local.union(names))
        return
    for child in ast.iter_child_nodes(node):
        if child not in inner:
            annotates = child in (getattr(node, "annotation", None), getattr(node, "returns", None))
            yield from references(child, local, in_class, quoted or annotates)
        elif isinstance(node, ast.ClassDef):
            yield from references(child, local, frozenset(names))
        else:
            yield from references(child, local.union(names))


def renamed(text: str, names: Mapping[str, str]) -> str:
    """One top-level statement with some module-level names changed, and all else as it was written."""
    return renamed_once(text, frozenset(names.items()))


@lru_cache(maxsize=512)  # A run writes its script many times, and a wide table's columns take a second.
def renamed_once(text: str, pairs: frozenset[tuple[str, str]]) -> str:
    tree, lines, names = parsed(text), [line.encode() for line in text.split("\n")], dict(pairs)
    (top,) = tree.body
    edits: set[tuple[int, int, str]] = set()
    for node, name in [*references(top), *([(top, top.name)] if isinstance(top, DEFINITIONS) else [])]:
        if name not in names:
            continue
        if node is None:
            raise Unlinkable(f"{name} is also a name in a class")
        line, word = lines[node.lineno - 1], rb"\b%s\b" % name.encode()
        spots = [found.start() for found in re.finditer(word, line) if found.start() >= node.col_offset]
        if isinstance(node, ast.Constant):
            spots = [spot for spot in spots if spot < (node.end_col_offset or 0)]
            node.value = re.sub(rf"\b{name}\b", names[name], str(node.value))
        else:
            spots = spots[:1]
            setattr(node, "id" if isinstance(node, ast.Name) else "name", names[name])
        edits |= {(node.lineno - 1, spot, name) for spot in spots}
    if not edits:
        return text
    for row, spot, name in sorted(edits, reverse=True):
        lines[row] = lines[row][:spot] + names[name].encode() + lines[row][spot + len(name.encode()) :]
    result = b"\n".join(lines).decode()
    # Python 3.11 misplaces some names in f-strings, and `f"{name=}"` prints its own text.
    if ast.dump(parsed(result)) != ast.dump(tree):
        raise Unlinkable("a name could not be changed in place")
    return result
