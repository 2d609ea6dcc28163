"""The check that a skill passes to enter the library. Built-in skills pass the same one."""

from __future__ import annotations

import ast
import difflib
import re
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from prism.sandbox import Job, Sandbox, open_sandbox
from prism.sandbox.pretrained import Pretrained
from prism.sandbox.shipping import job_code
from prism.trials.pipeline import as_function, source_fault
from prism.validation.metrics import METRICS
from profilers.errors import InputError
from profilers.vocabulary import CHALLENGES
from skills_kb import Skill, SkillError
from skills_kb.distill.signature import Signature
from skills_kb.record import GENERAL
from skills_kb.skill import canonical
from skills_kb.storage import read_text
from skills_kb.syntax import parsed

SECONDS = 180
ALWAYS_INSTALLED = {"numpy", "pandas", "scipy", "sklearn", "joblib", "threadpoolctl"}


@dataclass(frozen=True)
class Effect:
    """Held-out scores on the skill's example table."""

    metric: str
    without: float
    with_block: float

    def __str__(self) -> str:
        return f"{METRICS[self.metric].label} {self.without:.4g} without it, {self.with_block:.4g} with it"

    @property
    def helps(self) -> bool:
        # The margin is for rounding: a block that changes nothing may still reorder a sum.
        return METRICS[self.metric].sign * (self.with_block - self.without) > 1e-4 * abs(self.without)


@dataclass(frozen=True)
class Verdict:
    """`reasons` are the faults of a failed skill, or why one was skipped."""

    status: Literal["passed", "failed", "skipped"]
    reasons: tuple[str, ...] = ()
    effect: Effect | None = None


def format_faults(skill: Skill) -> Iterator[str]:
    """What can be told without running anything, beyond what loading the skill checks."""
    for tag in (*skill.challenges, *skill.requires):
        if tag not in CHALLENGES and tag != GENERAL:
            close = difflib.get_close_matches(tag, CHALLENGES, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"it names {', '.join(CHALLENGES)}"
            yield f"the profiler names no challenge {tag!r}; {hint}"
    for metric in sorted(set(skill.metrics) - set(METRICS)):
        yield f"there is no metric {metric!r}; the metrics are {', '.join(METRICS)}"
    if skill.stage == "target" and skill.executable and "classification" in skill.tasks:
        yield "a target block cannot be for classification"
    yield from trait_faults(skill)
    try:
        Signature(skill.recognise)
    except SkillError as error:
        yield str(error)
    if (code := skill.code) is None:
        return
    if fault := source_fault(code):
        yield f"scripts/block.py: {fault}"
        return
    needed = set(map(canonical, skill.needs))
    imported = set(map(canonical, imported_packages(code) - ALWAYS_INSTALLED - sys.stdlib_module_names))
    # A distribution may go by another name than its package, so a spare entry in `needs` covers one import.
    if len(imported - needed) > len(needed - imported - {"scikit-learn", *ALWAYS_INSTALLED}):
        yield f"the block imports {', '.join(sorted(imported - needed))}, which metadata needs must list"
    if skill.builtin and skill.example is None:
        yield "a built-in skill needs scripts/example.py"


def trait_faults(skill: Skill) -> Iterator[str]:
    """Declarations that contradict each other. The probes compare them with the built object."""
    if skill.forecaster and (skill.stage != "model" or list(skill.tasks) != ["forecasting"]):
        yield "a forecaster has the stage model and the one task forecasting"
    if skill.one_series and not skill.forecaster:
        yield "a one-series skill is a forecaster, so its metadata needs forecaster: true"
    if (skill.threaded or skill.baseline) and not (skill.stage == "model" and skill.executable):
        yield "only a model with a block can declare threaded or baseline"
    for shape in skill.baseline:
        suited = {"classification", "regression"} if shape.endswith("table") else {"forecasting"}
        if suited.isdisjoint(skill.tasks):
            yield f"the baseline for {shape} needs the task {' or '.join(sorted(suited))}"


def with_own_lines(fault: str, skill: Skill) -> str:
    """The block ran with its helpers copied in above it, but its author looks for the line in the file."""
    ran, own = (skill.code or "").split("\n"), read_text(skill.folder / "scripts" / "block.py").split("\n")

    def place(found: re.Match[str]) -> str:
        start = int(found[1]) - 1 - (len(ran) - len(own))
        is_own = start >= 0 and ran[int(found[1]) - 1 :] == own[start:]
        return f"(block.py, line {start + 1})" if is_own else "(in a shared helper)"

    return re.sub(r"\(block\.py, line (\d+)\)$", place, fault)


def imported_packages(code: str) -> set[str]:
    modules: set[str] = set()
    for node in ast.walk(parsed(code)):
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.add(node.module)
    return {module.partition(".")[0] for module in modules}


def check_skill(skill: Skill, sandbox: Sandbox | None) -> Verdict:
    """Format, block contract, awkward tables, leakage, batch independence and the example's effect."""
    if faults := list(format_faults(skill)):
        return Verdict("failed", tuple(faults))
    if (code := skill.code) is None:
        return Verdict("passed")
    assert sandbox, "only a prose-only skill is checked without a sandbox"
    if unmet := skill.unmet(sandbox.versions()):
        return Verdict("skipped", (f"it needs {', '.join(unmet)}, which the sandbox lacks",))
    with Pretrained(sandbox) as models:
        if not models.ready(skill.pretrained):
            return Verdict(
                "skipped", tuple(f"it needs {name}: {why}" for name, why in models.lacking.items())
            )
    payload = {
        "block": as_function("block", code),
        "example": skill.example,
        "challenges": [*skill.challenges, *skill.requires],
        **{key: list(getattr(skill, key)) for key in ("tasks", "metrics", "variants")},
        **{key: getattr(skill, key) for key in ("stage", "min_rows", "forecaster", "one_series", "threaded")},
    }
    outcome = sandbox.run(Job(job_code("prism.conformance.probes", main="probe"), payload, SECONDS))
    if outcome.status != "ok":
        cause = outcome.error.strip().rpartition("\n")[2]
        return Verdict("failed", (f"the check ended in a {outcome.status}: {cause}",))
    try:
        faults = [with_own_lines(str(fault), skill) for fault in outcome.value["faults"]]
        effect = outcome.value["effect"] and scored(outcome.value["effect"])
    except (KeyError, TypeError, ValueError, IndexError) as error:
        return Verdict("failed", (f"the example cannot be scored; is its METRIC right? ({error!r})",))
    if effect and not effect.helps:
        faults.append(f"the block does not help on its example: {effect}. Edit or delete scripts/example.py")
    return Verdict("failed" if faults else "passed", tuple(faults), effect)


def scored(found: dict[str, Any]) -> Effect:
    metric, truth = METRICS[found["metric"]], np.asarray(found["truth"])
    without, with_block = (
        metric.score(truth, found[key], np.ones(len(truth))) for key in ("without", "with")
    )
    return Effect(metric.name, without, with_block)


class Checker:
    """Checks skills in a sandbox that it opens when the first block needs one."""

    def __init__(self, slots: int = 1, url: str | None = None, allow_unisolated: bool = False) -> None:
        self.slots, self.url, self.allow_unisolated = slots, url, allow_unisolated
        self._sandbox: Sandbox | None = None

    def __enter__(self) -> Checker:
        return self

    def __exit__(self, *_: object) -> None:
        if self._sandbox:
            self._sandbox.close()

    def sandbox(self, trusted: bool = False) -> Sandbox:
        """Only built-in code may run where the sandbox is known not to isolate."""
        self._sandbox = self._sandbox or open_sandbox(self.slots, url=self.url)
        if self._sandbox.isolation.isolates is False and not (trusted or self.allow_unisolated):
            raise InputError(
                f"the sandbox here ({self._sandbox.isolation.name}) does not isolate, so it runs built-in "
                "skills only. Install bubblewrap, use --sandbox URL, or pass --allow-unisolated."
            )
        return self._sandbox

    def check_all(self, skills: Sequence[Skill]) -> Iterator[Verdict]:
        blocks = [skill for skill in skills if skill.executable]
        sandbox = self.sandbox(all(skill.builtin for skill in blocks)) if blocks else None
        pool = ThreadPoolExecutor(self.slots)
        try:
            yield from pool.map(lambda skill: check_skill(skill, sandbox), skills)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def faults(self, skill: Skill) -> list[str]:
        """What keeps a skill out of the library. One that cannot be run here stays out too."""
        return list(check_skill(skill, self.sandbox() if skill.executable else None).reasons)
