"""Follow a recipe or instructions from start to finish, and apply such a run to new rows."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from prism.predict import JOB_SECONDS, SavedRun, training_source
from prism.recipes.check import Plan, check_recipe, survey
from prism.recipes.fitting import Fitted, estimates, fit_script, last_line, tasks_of
from prism.recipes.model import Reading, as_yaml, parse_recipe, read_prose
from prism.run import folder
from prism.run.context import RunContext, Source
from prism.run.files import write_bytes, write_text
from prism.run.record import base_record, write_record
from prism.runtime.reading import write_table
from prism.runtime.recipe import load
from prism.sandbox.job import Sandbox
from prism.trials.jobs import JobFailed
from prism.trials.pipeline import Block
from prism.validation.task import Task
from profilers.errors import InputError
from profilers.names import require_columns

SAVED_FIT = "recipe.pickle"
SHOWN_DOUBTS = 8


@dataclass(frozen=True)
class Result:
    reading: Reading
    plan: Plan
    fitted: Fitted


class Unsure(Exception):
    def __init__(self, reading: Reading) -> None:
        self.reading = reading


def follow(run: RunContext) -> None:
    settings = run.settings
    if (
        settings.task == "forecasting"
        or settings.time
        or settings.horizon
        or settings.entity
        or settings.resample
    ):
        raise InputError("A recipe is for classification or regression, so it takes no forecasting options.")
    try:
        reader, result = _read_and_fit(run)
    except Unsure as unsure:
        raise _refusal(run, unsure.reading) from None
    except JobFailed as failure:
        if failure.status == "timeout":
            raise InputError("The recipe could not be fitted within the budget. Raise --budget.") from None
        block = f" in its block {failure.block!r}" if failure.block else ""
        raise InputError(f"The recipe fails{block}: {last_line(failure)}") from None
    for doubt in result.reading.doubts:
        run.warn(f"Unsure of the instructions: {doubt}.")
    for note in result.reading.notes:
        run.note(note)
    _deliver(run, result)
    tasks = tasks_of(run, result.plan)
    scores = estimates(run, result.plan, tasks, result.fitted.seconds)
    write_record(run.folder, _record(run, reader, result, tasks, scores))


def _read_and_fit(run: RunContext) -> tuple[str, Result]:
    """Who read the recipe, and its fit."""
    settings = run.settings
    if settings.recipe:
        recipe = parse_recipe(read_prose(settings.recipe), str(settings.recipe))
        return "file", _fit(run, Reading(recipe), None)
    assert settings.instructions
    if not (text := read_prose(settings.instructions)).strip():
        raise InputError(f"{settings.instructions} is empty.")
    table = survey(run.train, settings)
    require_columns([*settings.target, *settings.drop], table.columns, "the training table")
    run.progress("Reading the instructions")
    if run.llm:
        from prism.recipes.llm import read_with_llm

        if result := read_with_llm(run, text, table, lambda reading: _fit(run, reading, table)):
            return "llm", result
    from prism.recipes.offline.embedding import embedder
    from prism.recipes.offline.reader import read_instructions

    ignore = [*filter(None, (settings.id, settings.weight, settings.group)), *settings.drop]
    with embedder(run) as embed:
        reading = read_instructions(
            text,
            table,
            list(settings.target),
            ignore=ignore,
            description=run.description,
            task=settings.task,
            embed=embed,
        )
    return "offline", _fit(run, reading, table)


def _fit(run: RunContext, reading: Reading, table: pd.DataFrame | None) -> Result:
    if reading.doubts and not run.settings.unattended:
        raise Unsure(reading)
    if reading.recipe.blocks:
        run.require_isolation("A recipe's block")
    plan = check_recipe(reading.recipe, run.train, run.settings, table)
    rows = None if run.test is None else rows_to_predict(run.test, plan.layout)
    run.progress(f"Fitting {plan.recipe.estimator.name} on {len(plan.rows):,} of the {plan.read:,} rows")
    payload = {"script": plan.script, "table": plan.rows, "rows": rows, "save": run.settings.save_fit}
    return Result(reading, plan, fit_script(run.sandbox, payload, run.clock.budget, run.clock.deadline))


def rows_to_predict(source: Source, layout: dict[str, Any]) -> pd.DataFrame:
    table = load(source, layout)
    if table.empty:
        raise InputError("The table to predict has no rows.")
    used = [*layout["keys"], *layout["numeric"], *layout["categorical"], *layout["other"]]
    require_columns(used, table.columns, "the table to predict")
    return table[list(dict.fromkeys(used))]


def _refusal(run: RunContext, reading: Reading) -> InputError:
    """Save the draft, beside any earlier one that the user may have edited, and say what is unsure."""
    text = as_yaml(reading)
    for number in count(1):
        draft = run.folder / f"recipe.draft{f'-{number}' * (number > 1)}.yaml"
        if not draft.exists() or draft.read_bytes() == text.encode():
            break
    write_text(draft, text)
    lines = [f"  - {doubt}" for doubt in reading.doubts[:SHOWN_DOUBTS]]
    if more := len(reading.doubts[SHOWN_DOUBTS:]):
        lines.append(f"  - and {more} more")
    ways = "Reword them" if run.llm else "Reword them, have an LLM read them with --model"
    advice = f"{ways}, or correct the draft and give --recipe {draft}"
    return InputError("\n".join(["Nothing was fitted, since the instructions leave doubt:", *lines, advice]))


def _deliver(run: RunContext, result: Result) -> None:
    plan, fitted = result.plan, result.fitted
    folder.clear_outputs(run.folder)
    reading = Reading(plan.recipe, result.reading.doubts, result.reading.notes)
    write_text(run.folder / folder.RECIPE, as_yaml(reading))
    write_text(run.folder / folder.SCRIPT, plan.script)
    write_text(run.folder / folder.FIT / folder.SCRIPT, plan.script)
    if fitted.saved:
        write_bytes(run.folder / folder.FIT / SAVED_FIT, fitted.saved)
    if fitted.predictions is not None:
        write_table(fitted.predictions, run.folder / folder.PREDICTION)


def _record(
    run: RunContext, reader: str, result: Result, tasks: list[Task], scores: list[dict[str, Any]]
) -> dict[str, Any]:
    plan = result.plan
    author = "llm" if reader == "llm" else "user"
    blocks = [Block(block.stage, block.name, block.source, author=author) for block in plan.recipe.blocks]
    member = {
        **{"trial": None, "weight": 1.0, "threads": 1, "rows": len(plan.rows)},
        **{"blocks": [block.key for block in blocks], "fit": SAVED_FIT if result.fitted.saved else None},
    }
    targets = [
        {
            **{"name": task.name, "task": task.target.task, "spec": task.target.spec()},
            **{"metric": task.metric.name, "metric_label": task.metric.label},
            **{"higher_is_better": task.metric.higher_is_better, "validation": task.validation},
            **{"rows": len(plan.rows), "members": [member], "adjustments": [], "importance": None},
            **figures,
        }
        for task, figures in zip(tasks, scores, strict=True)
    ]
    outputs = [{"name": p.name, "holds": "label" if p.classes else "value"} for p in tasks]
    if plan.layout["proba"]:
        target = tasks[0].target
        outputs += [{"name": f"{target.name}_{label}", "holds": "probability"} for label in target.classes]
    return {
        **base_record(run, "recipe", "done"),
        "targets": targets,
        "layout": {**plan.layout, "outputs": outputs},
        "blocks": {block.key: block.to_dict() for block in blocks},
        "skills": {},
        "recipe": {
            "reader": reader,
            "steps": plan.recipe.model_dump(exclude_defaults=True),
            "text": as_yaml(Reading(plan.recipe)),
            "doubts": result.reading.doubts,
            "rows_read": plan.read,
            "rows_kept": len(plan.rows),
            "removed": plan.removed,
        },
    }


def predict(
    out: Path, record: dict[str, Any], source: Source, sandbox: Sandbox, train: Source | None
) -> pd.DataFrame:
    """Predict with the saved fit or, if that cannot be used, with a new one."""
    layout = record["layout"]
    saved = SavedRun(out, record, sandbox, train, say=lambda message: None)
    payload = {"script": saved.script, "rows": rows_to_predict(source, layout)}
    if (reason := saved.stale()) is None:
        reason = "its saved fit failed"
        with suppress(JobFailed):
            fit = saved.path(SAVED_FIT).read_bytes()
            return fit_script(sandbox, {**payload, "fit": fit}, JOB_SECONDS).predictions
    table = load(training_source(record, train, reason), layout)
    try:
        return fit_script(sandbox, {**payload, "table": table}, JOB_SECONDS).predictions
    except JobFailed as failure:
        raise InputError(f"The recipe fails on these rows: {last_line(failure)}") from None
