"""A skill: what its front matter says, and its files on demand."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from skills_kb.errors import SkillError
from skills_kb.helpers import inlined
from skills_kb.storage import read_text

BLOCK_STAGES = ("related", "rows", "clean", "features", "target", "model", "postprocess")
STAGES = (*BLOCK_STAGES, "validation", "ensemble")
TASKS = ("classification", "regression", "forecasting")
SHAPES = ("table", "slow-table", "series", "many-series", "known-future")
SOURCE_LINE = re.compile(r"^[-*] +((?:competition|place|medal|url|file): .*)$", re.MULTILINE)


class Skill(NamedTuple):
    """A tuple of plain values, so that thousands load from the cache in milliseconds.

    docs/skills.md explains the fields. `digest` covers SKILL.md, the block and its helpers; `wording` only
    what is indexed, so that editing a block or a priority leaves the index warm.
    """

    name: str
    description: str
    stage: str
    tasks: Sequence[str]
    challenges: Sequence[str]
    requires: Sequence[str]
    metrics: Sequence[str]
    needs: Sequence[str]
    min_rows: int
    max_rows: int | None
    max_columns: int | None
    priority: float
    cost: float
    cost_growth: float
    starter: bool
    forecaster: bool
    variants: Sequence[dict[str, Any]]
    origin: str
    recognise: str
    symptoms: str
    executable: bool
    digest: str
    wording: str
    location: str
    builtin: bool
    threaded: bool = False
    one_series: bool = False
    baseline: Sequence[str] = ()
    pretrained: Sequence[str] = ()
    monotone: bool = False
    bundle: str = ""
    bagged: bool = False
    space: Mapping[str, Sequence[Any]] = {}
    class_growth: float = 1.0

    def __hash__(self) -> int:
        return hash((self.name, self.digest))

    @property
    def summarises(self) -> bool:
        """Whether its block is run once on each child table, before the search, and is in no pipeline."""
        return self.stage == "related" and self.starter and self.builtin and self.executable

    @property
    def folder(self) -> Path:
        return Path(self.location)

    @property
    def code(self) -> str | None:
        """The block's text with the shared helpers that it uses, so that it runs alone; None for advice."""
        return inlined(read_text(self.folder / "scripts" / "block.py")) if self.executable else None

    @property
    def example(self) -> str | None:
        path = self.folder / "scripts" / "example.py"
        return read_text(path) if path.is_file() else None

    @property
    def body(self) -> str:
        """The Markdown after the front matter."""
        return split_front_matter(read_text(self.folder / "SKILL.md"))[1]

    @property
    def sources(self) -> list[dict[str, str]]:
        """The `key: value | key: value` lines under Sources."""
        lines = SOURCE_LINE.findall(self.section("Sources"))
        parts = [[part.partition(": ") for part in line.split(" | ")] for line in lines]
        return [{key.strip(): value.strip() for key, _, value in line if value} for line in parts]

    def section(self, heading: str) -> str:
        pattern = rf"^## +{re.escape(heading)} *$(.*?)(?=^## |\Z)"
        found = re.search(pattern, self.body, re.MULTILINE | re.DOTALL | re.IGNORECASE)
        return found[1].strip() if found else ""

    def unmet(self, versions: Mapping[str, str]) -> list[str]:
        """Those of `needs` that these installed distributions do not satisfy."""
        if not self.needs:
            return []
        installed = {canonical(name): version for name, version in versions.items()}
        # A build without GPU support, such as xgboost-cpu, stands in for the full one.
        installed = {name.removesuffix("-cpu"): version for name, version in installed.items()} | installed
        return [need for need in self.needs if not satisfies(installed.get(canonical(need)), need)]


@cache
def canonical(requirement: str) -> str:
    """The distribution that a requirement names."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


@cache
def satisfies(version: str | None, requirement: str) -> bool:
    from packaging.requirements import Requirement

    return version is not None and Requirement(requirement).specifier.contains(version, prereleases=True)


def split_front_matter(text: str) -> tuple[str, str]:
    found = re.match(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", text, re.DOTALL | re.MULTILINE)
    if not found:
        raise SkillError("SKILL.md does not start with front matter between two --- lines")
    return found[1], text[found.end() :].strip() + "\n"


def skill_text(name: str, description: str, metadata: Mapping[str, str], body: str) -> str:
    """The text of a SKILL.md. JSON strings are valid YAML, so no value can break out of its field."""

    def quoted(value: str) -> str:
        return json.dumps("".join(filter(str.isprintable, " ".join(value.split()))), ensure_ascii=False)

    fields = [f"  {key}: {quoted(value)}" for key, value in {"format": "1", **metadata}.items() if value]
    head = [f"name: {quoted(name)}", f"description: {quoted(description)}", "metadata:", *fields]
    return "\n".join(["---", *head, "---", body.strip(), ""])
