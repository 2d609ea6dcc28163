"""The project is not visible in a sandbox, so the modules that run there travel as text."""

from __future__ import annotations

import functools
from pathlib import Path

LOADER = """
import sys, types

def load_package(sources):
    package = sys.modules.setdefault("_sandbox", types.ModuleType("_sandbox"))
    package.__path__ = []
    for name, source in sources.items():
        module = sys.modules["_sandbox." + name] = types.ModuleType("_sandbox." + name)
        module.__package__ = "_sandbox"
        exec(compile(source, "<sandbox " + name + ">", "exec"), vars(module))
    return module
"""


def sources(*names: str) -> dict[str, str]:
    """Modules of this package. Each may import those before it, and only by a relative import."""
    return {name: Path(__file__).with_name(f"{name}.py").read_text(encoding="utf-8") for name in names}


@functools.cache
def job_code(*names: str) -> str:
    """Text that defines `main`: that of the last of these modules."""
    return f"{LOADER}\nmain = load_package({sources(*names)!r}).main\n"
