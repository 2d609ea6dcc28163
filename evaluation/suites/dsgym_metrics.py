"""DSGym's metrics that need no judge, with their quirks kept so that scores compare with its own."""

from __future__ import annotations

import ast
import re
from typing import Any

NUMBER = re.compile(r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?")
ITEM = re.compile(r"@([^[]+)\[([^\]]*)\]")


def same_text(answer: str, truth: str) -> bool:
    """DABStep's metric."""
    return answer.strip().lower() == truth.strip().lower()


def exact_match(answer: str, truth: str, tolerance: float) -> bool:
    """The same text, the same set of list items, or numbers strictly within a relative tolerance."""
    if same_text(answer, truth):
        return True
    given, wanted = literal_list(answer), literal_list(truth)
    if given is not None and wanted is not None:
        return {str(item).lower() for item in given} == {str(item).lower() for item in wanted}
    try:
        return abs(float(answer) - float(truth)) / (abs(float(truth)) or 1.0) < tolerance
    except ValueError:
        return False


def list_match(answer: str, truth: str) -> bool:
    """Every `@key[value]` against the truth's pairs. Where both values hold numbers, the first decides."""
    given = [(key.strip(), value.strip()) for key, value in ITEM.findall(answer)]
    wanted = [(str(key), str(value)) for key, value, *_ in literal_list(truth) or []]
    if not wanted:
        raise ValueError("the task's answer is not a list of [key, value] pairs")
    values = dict(given)
    if len(given) != len(wanted) or values.keys() != dict(wanted).keys():
        return False
    return all(same_value(values[key], value) for key, value in dict(wanted).items())


def same_value(given: str, wanted: str) -> bool:
    first, second = NUMBER.search(given), NUMBER.search(wanted)
    return float(first[0]) == float(second[0]) if first and second else given == wanted


def literal_list(text: str) -> list[Any] | None:
    try:
        value = ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return value if isinstance(value, list) else None
