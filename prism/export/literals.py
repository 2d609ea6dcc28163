"""Plain data as Python source."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from typing import Any

WIDTH = 110


@dataclass(frozen=True)
class Name:
    """Source of ours that stands among the data, such as `*CATEGORIES`."""

    source: str


def flat(value: Any) -> str:
    """Plain data as a Python literal. A user's text only ever appears inside a string."""
    if isinstance(value, Name):
        return value.source
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flat(key)}: {flat(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(flat, value)) + "]"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else ascii(value)
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f'float("{value}")'
    if value is None or isinstance(value, int):
        return repr(value)
    raise TypeError(f"{type(value).__name__} is not plain data")


def literal(value: Any, indent: int, used: int = 0) -> str:
    """The same, broken over lines where it is too long. `used` columns of the first line are taken."""
    text = flat(value)
    if indent + used + len(text) < WIDTH or not isinstance(value, dict | list | tuple):
        return text
    inner = indent + 4
    if isinstance(value, dict):
        lines = [f"{flat(k)}: {literal(item, inner, len(flat(k)) + 2)}," for k, item in value.items()]
    elif any(isinstance(item, dict | list | tuple) for item in value):
        lines = [f"{literal(item, inner)}," for item in value]
    else:
        lines = []
        for item in map(flat, value):
            if lines and inner + len(lines[-1]) + len(item) + 2 <= WIDTH:
                lines[-1] += f" {item},"
            else:
                lines.append(f"{item},")
    return "\n".join([text[0], *(" " * inner + line for line in lines), " " * indent + text[-1]])
