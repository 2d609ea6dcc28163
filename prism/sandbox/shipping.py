"""The project is not visible in a sandbox, so the modules that run there travel as text."""

from __future__ import annotations

import functools
import marshal
import re
import sys
from base64 import b64encode
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROJECT_IMPORT = re.compile(r"^from ((?:prism|profilers)\.[\w.]+) import", re.MULTILINE)
# The modules live under a package of their own, so that a job still cannot import the project.
LOADER = """
import binascii, marshal, sys, types

def load_package(sources, version=None, compiled=None):
    for name, source in sources.items():
        parts = ["_sandbox", *name.split(".")]
        for end in range(1, len(parts)):
            package = ".".join(parts[:end])
            sys.modules.setdefault(package, types.ModuleType(package)).__path__ = []
        module = sys.modules["_sandbox." + name] = types.ModuleType("_sandbox." + name)
        module.__package__ = package
        if version == sys.version:
            exec(marshal.loads(binascii.a2b_base64(compiled[name])), vars(module))
        else:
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
    texts = sources(*modules)
    # Compiling them would cost each job more than its fork, so a Python like this one is spared that.
    compiled = {
        name: b64encode(marshal.dumps(compile(text, f"<sandbox {name}>", "exec", dont_inherit=True)))
        for name, text in texts.items()
    }
    return f"{LOADER}\nmain = load_package({texts!r}, {sys.version!r}, {compiled!r}).{main}\n"
