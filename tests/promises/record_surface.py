"""Write the list of what a release offers, which every later release is tested against.

    python tests/promises/record_surface.py tests/promises/releases/NAME.json

Use the release's own interpreter. The lists that no public name gives are read from its internals. The
imports below are those of v2, the last release recorded; change them to fit the next.
"""

import json
import re
import sys
from dataclasses import asdict
from pathlib import Path

import surface

from evaluation.solvers import SOLVERS
from prism.authors.strategies import STRATEGIES
from prism.run.config import CONFIGURABLE
from prism.run.settings import Settings
from prism.validation.metrics import METRICS
from profilers.vocabulary import CHALLENGES

MODULES = [
    "evaluation",
    "prism",
    "prism.report",
    "prism.runtime.reading",
    "prism.sandbox",
    "profilers",
    "skills_kb",
]
VARIABLES = [
    *(f"PRISM_{name.upper()}" for name in CONFIGURABLE),
    *(f"PRISM_{name}" for name in ("CACHE", "CONFIG", "EMBEDDER", "HOME", "ISOLATION", "PRETRAINED")),
    *(f"OPENAI_{name}" for name in ("API_KEY", "API_VERSION", "BASE_URL")),
    *(f"AZURE_OPENAI_{name}" for name in ("AD_TOKEN", "API_KEY", "ENDPOINT")),
]


def main(out):
    offered = {
        "modules": MODULES,
        "names": surface.python_names(MODULES),
        "commands": surface.commands(["prism", "prism-bench"]),
        "tools": surface.tools(),
        "solve_options": {name: value for name, value in asdict(Settings()).items() if name != "target"},
        "strategies": list(STRATEGIES),
        "metrics": list(METRICS),
        "challenges": list(CHALLENGES),
        "solvers": {
            name: {"suites": entry.suites, "model": entry.model, "options": list(entry.options)}
            for name, entry in SOLVERS.items()
        },
        "config_keys": [name.replace("_", "-") for name in CONFIGURABLE],
        "variables": VARIABLES,
    }
    # The innermost lists and tables take one line each, so that the file can be read.
    text = re.sub(r"\[\n[^\[\]{}]*\]|\{\n[^\[\]{}]*\}", one_line, json.dumps(offered, indent=1))
    out.write_text(text + "\n", encoding="utf-8")


def one_line(match):
    return json.dumps(json.loads(match[0]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
