"""Read a skill folder, and name its fault if it has one."""

from __future__ import annotations

import difflib
import json
import math
import re
from pathlib import Path
from typing import Any

import yaml
from packaging.requirements import InvalidRequirement, Requirement

from skills_kb.errors import SkillError
from skills_kb.helpers import inlined
from skills_kb.skill import BLOCK_STAGES, SHAPES, STAGES, TASKS, Skill, split_front_matter
from skills_kb.storage import fingerprint, read_text

KEYS = (
    *("format", "stage", "tasks", "challenges", "requires", "metrics", "needs", "min-rows", "max-rows"),
    *("max-columns", "priority", "cost", "cost-growth", "starter", "forecaster", "variants", "origin"),
    *("recognise", "symptoms", "threaded", "one-series", "baseline", "pretrained", "monotone"),
    *("bundle", "space", "bagged", "class-growth"),
)
UNSUITED = (("target", "classification"), ("related", "forecasting"))
INDEXED = ("stage", "tasks", "challenges", "requires", "symptoms")


def check_name(name: Any) -> str:
    if not isinstance(name, str) or len(name) > 64 or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        raise SkillError(f"the name {name!r} must be at most 64 lower-case letters, digits and hyphens")
    return name


def read_skill(folder: Path, builtin: bool = False) -> Skill:
    if not (folder / "SKILL.md").is_file():
        raise SkillError("it has no SKILL.md")
    text = read_text(folder / "SKILL.md")
    block = folder / "scripts" / "block.py"
    code = inlined(read_text(block)) if block.is_file() else None
    head, body = front_matter(text), split_front_matter(text)[1]
    name, description = check_name(head.get("name")), head.get("description")
    if name != folder.name:
        raise SkillError(f"its name is {name!r}, which differs from its folder's")
    if not isinstance(description, str) or not 0 < len(description.strip()) <= 1024:
        raise SkillError("it needs a description of 1 to 1,024 characters")
    meta = Metadata(head.get("metadata"))
    stage, stages = meta.text("stage"), STAGES if code is None else BLOCK_STAGES
    if stage not in stages:
        raise SkillError(f"its stage is {stage!r}; expected one of {', '.join(stages)}")
    tasks = meta.words("tasks") or [task for task in TASKS if (stage, task) not in UNSUITED]
    if unknown := sorted(set(tasks) - set(TASKS)):
        raise SkillError(f"its task {unknown[0]!r} is not one of {', '.join(TASKS)}")
    if unknown := sorted(set(meta.words("baseline")) - set(SHAPES)):
        raise SkillError(f"its baseline {unknown[0]!r} is not one of {', '.join(SHAPES)}")
    return Skill(
        name=name,
        description=" ".join(description.split()),
        stage=stage,
        tasks=tasks,
        challenges=meta.words("challenges") or (["child-rows"] if stage == "related" else []),
        requires=meta.words("requires"),
        metrics=meta.words("metrics"),
        needs=meta.requirements("needs"),
        min_rows=int(meta.number("min-rows", 0)),
        max_rows=int(meta.number("max-rows", 0)) or None,
        max_columns=int(meta.number("max-columns", 0)) or None,
        priority=meta.number("priority", 0.5, most=1),
        cost=meta.number("cost", 1.0 if stage == "model" else 0.2),
        class_growth=meta.number("class-growth", 1.0, most=4),
        cost_growth=meta.number("cost-growth", 1.0, most=4),
        starter=meta.flag("starter"),
        forecaster=meta.flag("forecaster"),
        variants=meta.objects("variants"),
        origin=meta.text("origin"),
        recognise=meta.text("recognise"),
        symptoms=meta.text("symptoms"),
        executable=code is not None,
        digest=fingerprint(text, code or ""),
        wording=fingerprint(name, description, *map(meta.text, INDEXED), body),
        location=str(folder),
        builtin=builtin,
        threaded=meta.flag("threaded"),
        one_series=meta.flag("one-series"),
        baseline=meta.words("baseline"),
        pretrained=meta.hub_names("pretrained"),
        monotone=meta.flag("monotone"),
        bundle=meta.text("bundle"),
        bagged=meta.flag("bagged"),
        space=meta.ranges("space"),
    )


def front_matter(text: str) -> dict[str, Any]:
    try:
        # The base loader keeps every value a string, so that `priority: 0.7` needs no quotes.
        head = yaml.load(split_front_matter(text)[0], getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        raise SkillError(f"its front matter is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(head, dict):
        raise SkillError("its front matter needs name, description and metadata")
    return head


class Metadata:
    """Typed views of the string values under `metadata`."""

    def __init__(self, values: Any) -> None:
        if not isinstance(values, dict):
            raise SkillError("its front matter needs metadata with at least a stage")
        for key, value in values.items():
            # Other agents' keys are welcome, but a slip of the pen must not silently drop a filter.
            if key not in KEYS and (meant := difflib.get_close_matches(key, KEYS, 1, 0.85)):
                raise SkillError(f"metadata has {key!r}; did you mean {meant[0]!r}?")
            if not isinstance(value, str):
                raise SkillError(f"metadata {key!r} must be a string; separate a list's items with spaces")
        self.values: dict[str, str] = values
        if self.text("format") not in ("", "1"):
            raise SkillError(f"it has format {self.text('format')}, and this version of PRISM reads format 1")

    def text(self, key: str) -> str:
        return self.values.get(key, "").strip()

    def words(self, key: str) -> list[str]:
        return list(dict.fromkeys(self.text(key).replace(",", " ").split()))

    def number(self, key: str, default: float, most: float = math.inf) -> float:
        try:
            value = float(self.text(key) or default)
        except ValueError:
            value = math.nan
        if not (0 <= value <= most and math.isfinite(value)):
            allowed = "0 or more" if math.isinf(most) else f"0 to {most}"
            raise SkillError(f"metadata {key!r} is {self.text(key)!r}; expected a number, {allowed}")
        return value

    def flag(self, key: str) -> bool:
        if self.text(key).lower() not in ("", "true", "false"):
            raise SkillError(f"metadata {key!r} is {self.text(key)!r}; expected true or false")
        return self.text(key).lower() == "true"

    def objects(self, key: str) -> list[dict[str, Any]]:
        try:
            found = json.loads(self.text(key) or "[]")
        except (ValueError, RecursionError):
            found = None
        if not isinstance(found, list) or not all(isinstance(item, dict) for item in found):
            raise SkillError(f"""metadata {key!r} must be a JSON list of objects, like '[{{"depth": 4}}]'""")
        return found

    def ranges(self, key: str) -> dict[str, list[Any]]:
        try:
            found = json.loads(self.text(key) or "{}")
        except (ValueError, RecursionError):
            found = None
        if not isinstance(found, dict) or not all(isinstance(v, list) and len(v) > 1 for v in found.values()):
            raise SkillError(
                f"metadata {key!r} must be a JSON object of ranges or choices, "
                """like '{"depth": [3, 8], "loss": ["l1", "l2"]}'"""
            )
        return found

    def hub_names(self, key: str) -> list[str]:
        for word in self.words(key):
            if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)+", word):
                raise SkillError(f"metadata {key!r} has {word!r}; expected OWNER/MODEL or OWNER/MODEL/FILE")
        return self.words(key)

    def requirements(self, key: str) -> list[str]:
        for word in self.text(key).split():
            try:
                Requirement(word)
            except InvalidRequirement:
                raise SkillError(f"metadata {key!r} has {word!r}; expected the form lightgbm>=4") from None
        return self.text(key).split()
