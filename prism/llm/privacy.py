"""Describe a block's failure without any cell value.

An error's text comes from the sandbox and may quote the data anywhere, even in the exception's name. So it
is not censored: a new text is built from the pieces of it that are known to hold no data.
"""

from __future__ import annotations

import builtins
import re
from collections.abc import Iterable

EXCEPTIONS = (
    *(name for name in dir(builtins) if name.endswith("Error")),
    *("CatBoostError", "InvalidParameterError", "LightGBMError", "LinAlgError", "NotFittedError"),
)
PHRASES = (
    "could not convert string to float",
    "contains NaN",
    "contains infinity",
    "holds NaN or infinite values",
    "columns differ from those at fit",
    "repeated column names",
    "expected a DataFrame",
    "expected an array of shape",
    "rows went in and",
    "has no attribute",
    "unexpected keyword argument",
    "required positional argument",
    "No module named",
    "cannot import name",
    "is not defined",
    "not in index",
    "unknown categories",
    "Cannot setitem on a Categorical",
    "Can only use .str accessor",
    "Can only use .dt accessor",
    "unsupported operand type",
    "not supported between instances",
    "could not be broadcast",
    "out of bounds",
    "read-only",
    "Invalid value",
    "special JSON characters",
    "pandas dtypes must be",
    "empty vocabulary",
    "least populated class",
)


def without_values(error: str, source: str, columns: Iterable[str]) -> str:
    """The block's own lines, the exception, stock phrases, and names that the model already knows."""
    code = {line.strip() for line in source.splitlines()}
    frames = [line for line in error.splitlines() if line.lstrip().startswith("<block ")]
    lines = [f"at: {text}" for frame in frames if (text := frame.partition(": ")[2]) in code]
    message = "\n".join(line for line in error.splitlines() if line not in frames)
    kind = next((name for name in EXCEPTIONS if message.startswith(f"{name}:")), "An exception")
    # A string literal of the block is left out unless it is a column: it may be a guess at a value.
    known = {*columns, *re.findall(r"[A-Za-z_]\w*", re.sub(r"""(["']).*?\1""", "", source))}
    names = [repr(name) for name in dict.fromkeys(re.findall(r"'([^']+)'", message)) if name in known]
    pieces = [*(phrase for phrase in PHRASES if phrase in message), *names]
    return "\n".join(
        [*lines, f"{kind}: {' ... '.join([*pieces, '(the rest is withheld: it may quote data)'])}"]
    )
