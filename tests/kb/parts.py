"""Skills and notebooks for the tests."""

import json

from skills_kb.manage import write_files
from skills_kb.skill import skill_text


def write_skill(parent, name, description="Does one thing.", block=None, body="Text.", **metadata):
    metadata = {key.replace("_", "-"): value for key, value in {"stage": "features", **metadata}.items()}
    files = {"SKILL.md": skill_text(name, description, metadata, body)}
    write_files(parent / name, files | ({"scripts/block.py": block} if block else {}))
    return parent / name


def features_block(transform, fit="pass"):
    """A features block from the bodies of its methods, one line each."""
    return f"""\
import numpy as np


class Step:
    def fit_transform(self, X, y):
        {fit}
        return self.transform(X)

    def transform(self, X):
        {transform}
        return X


def build(ctx):
    return Step()
"""


def notebook(*cells, language="python"):
    cells = [{"cell_type": "code", "source": cell.splitlines(True), "outputs": []} for cell in cells]
    return json.dumps({"cells": cells, "metadata": {"kernelspec": {"language": language}}, "nbformat": 4})


def names(hits):
    return [hit.skill.name for hit in hits]


# A technique that no built-in skill has: the passage, and what a model might make of it.
DRAFT = "df['tide'] = df['hours'].map(lunar_wave)\n"
FIELDS = {
    "name": "tide-wave",
    "description": "Add the lunar tide's wave, for harbour water levels that rise and fall with the moon.",
    "stage": "features",
    "tasks": ["regression"],
    "when": "Sea level is measured at a coast.",
    "why": "The period is known.",
    "pitfalls": "Inland it is noise.",
}
WAVE = features_block("X['wave'] = np.sin(X['hours'] * 2 * np.pi / 12.42) if 'hours' in X else 0.0")
TIDES = """\
import numpy as np
import pandas as pd

TASK, METRIC, MODEL = "regression", "r2", "linear"


def table(rng):
    hours = rng.uniform(0, 50_000, 200)
    level = np.sin(hours * 2 * np.pi / 12.42)
    return pd.DataFrame({"hours": hours, "target": level + rng.normal(0, 0.1, 200)})
"""


def reply(fields=FIELDS, block=WAVE):
    return f"```json\n{json.dumps(fields)}\n```\n```python\n{block}```\n```python\n{TIDES}```"
