"""Leave out of a skill's block what the script can never run."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from functools import lru_cache

from prism.export.excerpt import decided
from prism.export.state import is_stateless
from prism.export.statements import statements
from prism.trials.pipeline import Block
from skills_kb.syntax import parsed

# The script states what a postprocess block learned, so it calls neither of these.
LEARNING = ("fit", "adapt")


def trimmed(block: Block, known: Mapping[str, bool]) -> str:
    """The block's text. `known` is as for `excerpt`."""
    return trimmed_once(block.source, block.stage, tuple(known.items()))


@lru_cache(maxsize=128)  # A run writes its script many times.
def trimmed_once(whole: str, stage: str, known: tuple[tuple[str, bool], ...]) -> str:
    if not is_stateless(whole):
        return whole
    try:
        source = decided(whole, dict(known))
        source = without_methods(source, LEARNING) if stage == "postprocess" else source
        return whole if source == whole else without_unused(source)
    except SyntaxError:  # What was cut was all that its class or branch held.
        return whole


def without_methods(source: str, names: tuple[str, ...]) -> str:
    """The text without these methods, unless what remains mentions them."""
    lines, classes = source.split("\n"), (n for n in parsed(source).body if isinstance(n, ast.ClassDef))
    methods = [m for c in classes for m in c.body if isinstance(m, ast.FunctionDef) and m.name in names]
    for method in reversed(methods):
        start = min([method.lineno, *(node.lineno for node in method.decorator_list)]) - 1
        end = method.end_lineno or 0
        del lines[start : end + (lines[end : end + 1] == [""])]
    rest = "\n".join(lines)
    mentioned = {getattr(node, "attr", getattr(node, "value", None)) for node in ast.walk(parsed(rest))}
    return rest if mentioned.isdisjoint(names) else source


def without_unused(source: str) -> str:
    found, needed, pending = statements(source), set(), ["build"]
    while pending:
        if (name := pending.pop()) not in needed:
            needed.add(name)
            pending += [used for statement in found if name in statement.binds for used in statement.uses]
    kept = [statement for statement in found if statement.binds & needed]
    docstring = [repr(text)] if (text := ast.get_docstring(parsed(source))) else []
    imports = "\n".join([*docstring, *(statement.text for statement in kept if statement.is_import)])
    return "\n\n\n".join([imports, *(statement.text for statement in kept if not statement.is_import)]) + "\n"
