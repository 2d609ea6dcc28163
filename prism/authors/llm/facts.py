"""What the prompts say about the data and the search. Every cell value that is sent is chosen here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from prism.authors.base import View
from prism.llm.privacy import without_values
from prism.run.context import RunContext
from prism.trials.journal import Trial
from prism.trials.pipeline import Block
from prism.validation.task import Task
from profilers.model import Challenge, Profile

LIBRARIES = ("numpy", "pandas", "scikit-learn", "scipy", "lightgbm", "catboost", "xgboost", "statsmodels")
SERIES_FIGURES = ("step_days", "periods", "horizon", "count", "events")
MOST_COLUMNS, MOST_CHARACTERS, MOST_TRIALS = 80, 6000, 25
EXAMPLES, EXAMPLE_LENGTH, MOST_CLASSES = 5, 60, 20


@dataclass
class Facts:
    """`meanings` and `ideas` come from the model's own reading. `terse` is for a small context window."""

    run: RunContext
    versions: Mapping[str, str]
    meanings: dict[str, str] = field(default_factory=dict)
    ideas: dict[str, list[str]] = field(default_factory=dict)
    terse: bool = False

    def task(self, task: Task, profile: Profile) -> dict[str, Any]:
        share = 4 if self.terse else 1
        names = list(task.X)[: MOST_COLUMNS // share]
        description = self.run.description.replace("</description>", "").strip()
        series = task.ctx.get("series") or {}
        return {
            "task": task.target.task,
            "target": task.name,
            "target_facts": self.target(task),
            "metric": task.metric.name,
            "better": "higher" if task.metric.higher_is_better else "lower",
            "rows": task.total_rows,
            "validation": task.validation,
            "inner": task.units is not None
            and ("come later" if task.ctx["clock"] else "are from new groups"),
            "description": shortened(description, MOST_CHARACTERS // share),
            "columns": [self.column(task.X[name], name in task.ctx["text"]) for name in names],
            "more_columns": task.X.shape[1] - len(names),
            "challenges": [self.challenge(found) for found in profile.challenges_for(task.name)],
            "ideas": self.ideas.get(task.name, []),
            "series": {name: series[name] for name in SERIES_FIGURES if name in series},
            "time": task.ctx.get("time"),
            "entities": task.ctx.get("entities"),
            "libraries": {name: self.versions[name] for name in LIBRARIES if name in self.versions},
            "threads": self.run.threads,
            "fit_seconds": max(2, round(self.run.budget.seconds / 60)),
        }

    def challenge(self, found: Challenge) -> str:
        """Evidence may quote a median or a bound, which is some cell's value."""
        evidence = (
            ", ".join(map(repr, found.columns[:EXAMPLES])) if self.run.settings.no_values else found.evidence
        )
        return f"{found.tag}: {evidence}" if evidence else found.tag

    def column(self, column: pd.Series, is_text: bool) -> dict[str, Any]:
        role = {"f": "numeric", "M": "date"}.get(column.dtype.kind, "text" if is_text else "categorical")
        facts: dict[str, Any] = {"name": column.name, "role": role, "distinct": int(column.nunique())}
        if missing := column.isna().mean():
            facts["missing"] = figure(missing, 2)
        if column.name in self.meanings:
            facts["meaning"] = self.meanings[str(column.name)]
        present = column.dropna()
        if self.run.settings.no_values or present.empty:
            return facts
        if role == "numeric":
            return {**facts, **spread(present.to_numpy())}
        if role == "date":
            return {**facts, "first": str(present.min()), "last": str(present.max())}
        commonest = present.value_counts().index[: 2 if is_text else EXAMPLES]
        return {**facts, "examples": [shortened(str(value), EXAMPLE_LENGTH) for value in commonest]}

    def target(self, task: Task) -> dict[str, Any]:
        values = not self.run.settings.no_values
        if not task.classes:
            shape = {"distinct": len(np.unique(task.y)), "skew": figure(pd.Series(task.y).skew(), 2)}
            return {**shape, **(spread(task.y) if values else {"negative": bool(task.y.min() < 0)})}
        counts = np.bincount(task.y, minlength=task.classes)
        facts = {"classes": task.classes, "rows by class code": counts[:MOST_CLASSES].tolist()}
        labels = [shortened(label, EXAMPLE_LENGTH) for label in task.target.classes[:MOST_CLASSES]]
        return {**facts, "labels by class code": labels} if values else facts

    def error(self, task: Task, trial: Trial) -> str:
        if trial.status in ("timeout", "memory", "crash"):
            return {
                "timeout": "It ran out of time. Make it several times faster.",
                "memory": "It ran out of memory. Make it several times smaller.",
                "crash": "Its process died without a traceback.",
            }[trial.status]
        if not self.run.settings.no_values:
            return trial.error.strip()[-2000:]
        sources = "\n".join(block.source for block in trial.pipeline.blocks)
        return without_values(trial.error, sources, map(str, task.X))


def best(view: View) -> dict[str, Any] | None:
    if view.base is None:
        return None
    blocks = [{**block.to_dict(), "ablation": ablation(block, view)} for block in view.pipeline.blocks]
    return {"score": figure(view.base.score or 0.0), "blocks": blocks, "stages": view.ablation}


def ablation(block: Block, view: View) -> str:
    """The block's measured worth, from the latest trial that added or removed it alone."""
    for trial in reversed(view.trials):
        if trial.proposal.block == block and trial.effect is not None:
            change = "taking it out" if trial.proposal.action == "remove" else "putting it in"
            return f"{change} made the score {movement(trial.effect)}."
    return ""


def history(view: View) -> list[str]:
    """No error is quoted here, so these lines hold no cell value."""
    lines = []
    for trial in view.trials[-MOST_TRIALS:]:
        proposal = trial.proposal
        idea = f" ({proposal.rationale})" if proposal.rationale else ""
        if trial.failed:
            result = f"failed ({trial.status})"
        elif trial.score is None:
            result = "dropped early as a clear loser"
        else:
            change = f", {movement(trial.effect)}" if trial.effect is not None else ""
            verdict = "kept" if trial.kept else "helps the blend" if trial.helped else "not kept"
            result = f"{figure(trial.score)}{change}, {verdict}"
        lines.append(f"{proposal.stage or 'pipeline'}: {proposal.label}{idea}: {result}")
    return lines


def movement(effect: float) -> str:
    return f"{'better' if effect > 0 else 'worse'} by {figure(abs(effect), 2)}" if effect else "no different"


def spread(values: np.ndarray) -> dict[str, float]:
    quantiles = np.quantile(values, [0, 0.5, 1])
    return {name: figure(value, 5) for name, value in zip(("min", "median", "max"), quantiles, strict=True)}


def figure(value: Any, digits: int = 4) -> float:
    rounded = float(f"{value:.{digits}g}")
    return int(rounded) if rounded.is_integer() and abs(rounded) < 1e15 else rounded


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}..."
