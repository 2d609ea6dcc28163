"""Inside a sandbox: the job that runs cells in one lasting namespace, as a notebook does."""

from __future__ import annotations

import ast
import linecache
import os
import signal
import sys
import traceback
import types
from pathlib import Path
from typing import Any

notebook = types.ModuleType("__main__")


class CellTimeout(BaseException):
    """Not an Exception, so that a cell's own `except Exception` does not swallow it."""


def interrupt(*_: object) -> None:
    raise CellTimeout


def execute(code: str, name: str) -> None:
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
    tree = ast.parse(code, name)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec", dont_inherit=True), vars(notebook))
    if isinstance(last, ast.Expr):
        value = eval(compile(ast.Expression(last.value), name, "eval", dont_inherit=True), vars(notebook))
        if value is not None and not code.rstrip().endswith(";"):
            print(repr(value))


def main(payload: dict[str, Any]) -> list[str]:
    for name, data in payload.pop("files").items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(name, os.O_WRONLY | os.O_CREAT, 0o444), "wb") as file:
            file.write(data)
    sys.modules["__main__"] = notebook
    signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, payload["seconds"])
        try:
            execute(payload["code"], payload["name"])
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except CellTimeout:
        return ["timeout", f"the cell was interrupted after {payload['seconds']:g} s"]
    except BaseException as error:
        frames = error.__traceback__
        while frames and not frames.tb_frame.f_code.co_filename.startswith("<cell"):
            frames = frames.tb_next
        text = "".join(traceback.format_exception(type(error), error, frames))
        return ["memory" if isinstance(error, MemoryError) else "error", text[-20_000:]]
    return ["ok", ""]
