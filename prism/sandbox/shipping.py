"""The project is not visible in a sandbox, so the modules that run there travel as text."""

from __future__ import annotations

import functools
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROJECT_IMPORT = re.compile(r"^from ((?:prism|profilers)\.[\w.]+) import", re.MULTILINE)
# The modules live under a package of their own, so that a job still cannot import the project.
LOADER = """
import sys, types

def load_package(sources):
    for name, source in sources.items():
        parts = ["_sandbox", *name.split(".")]
        for end in range(1, len(parts)):
            package = ".".join(parts[:end])
            sys.modules.setdefault(package, types.ModuleType(package)).__path__ = []
        module = sys.modules["_sandbox." + name] = types.ModuleType("_sandbox." + name)
        module.__package__ = package
        exec(compile(source, "<sandbox " + name + ">", "exec"), vars(module))
    return module
"""


def module_text(module: str) -> str:
    return ROOT.joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")


def sources(*modules: str) -> dict[str, str]:
    """These modules, each after the project's modules that it imports.

    A name without a dot is a module of this package, which imports those before it by relative imports.
    """
    found: dict[str, str] = {}
    for module in modules:
        text = module_text(module if "." in module else f"{__package__}.{module}")
        found |= sources(*PROJECT_IMPORT.findall(text))
        found[module] = PROJECT_IMPORT.sub(r"from _sandbox.\1 import", text)
    return found


@functools.cache
def job_code(*modules: str, main: str = "main") -> str:
    """Text that defines `main`: the function of that name in the last of these modules."""
    return f"{LOADER}\nmain = load_package({sources(*modules)!r}).{main}\n"
