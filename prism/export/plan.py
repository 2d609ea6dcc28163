"""Write a search's result as the first part of `pipeline.py`: which blocks run, and in what order."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from prism.data.schema import Schema, Spec
from prism.export import related
from prism.export.challenges import challenges_read
from prism.export.literals import WIDTH, flat
from prism.export.predictor import Predictor
from prism.export.script import compose, filled
from prism.export.tables import table_code
from prism.export.tables.related import with_related_readers
from prism.export.trimming import trimmed
from prism.runtime.assembly import assemble
from prism.trials.pipeline import Block

RUNTIME = [
    f"prism.runtime.{name}"
    for name in ("series", "ensembles", "postprocess", "monotone", "quantiles", "bands", "stack")
]
PLAN = """\
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

# What the blocks are told of each target. With other threads, the predictions' last digits would change.
CONTEXT = {context}
{related}

def plan() -> dict[str, Any]:
    return {models}
{postprocess}

def fit(train: str{argument}) -> dict[str, Any]:
    table, models = read_training(train), plan()
{read_training}    for target, model in models.items():
        with threadpool_limits(CONTEXT[target]["threads"]):
            {fitting}{summary}
    return models


def predict(models: dict[str, Any], test: str{argument}) -> pd.DataFrame:
    rows, results = read_rows(test), {{}}
{read_new}    for target, model in models.items():
        with threadpool_limits(CONTEXT[target]["threads"]):
            values = model.predict({rows})
        results[target] = (values, {final})
    {returned}
"""
WITH_QUANTILES = """\
table, spreads = prediction_table(rows, results), {spreads}
    for target, spread in spreads.items():
        table = table.assign(**quantile_columns(spread, {rows}, results[target][1]))
    return table"""
WITH_BANDS = """\
table, bands = prediction_table(rows, results), {bands}
    for target, band in bands.items():
        band["series"], values = models[target].series, results[target][1]
        table = table.assign(**band_columns(band, band["quantiles"], typed(rows), values, CONTEXT[target]))
    return table"""
SUMMARY = "\n        model.series = series_summary(*labelled(table, target)[:2], CONTEXT[target])"
POSTPROCESS = """

def postprocess(target: str, predictions: Any) -> Any:
    learned = {adjustments}
    with threadpool_limits(1):
        for build, params, state in learned.get(target, []):
            predictions = adjusted(build({{**CONTEXT[target], "params": params}}), state, predictions)
    return predictions
"""


class Code(NamedTuple):
    """A call or a display. It takes one line if it fits, and otherwise a line for each item."""

    opening: str
    items: list[Code | str | dict[str, Any]]
    closing: str = ")"

    def text(self, indent: int, used: int = 0) -> str:
        if indent + used + len(line := self.line()) < WIDTH:
            return line
        if self.items and isinstance(
            state := self.items[-1], dict
        ):  # A last dictionary shares the first line.
            start = self._replace(items=[*self.items[:-1], ""], closing="").line()
            if indent + used + len(start) < WIDTH:
                return start + filled(state, indent, used + len(start + self.closing)) + self.closing
        inner = indent + 4
        parts = [
            item
            if isinstance(item, str)
            else item.text(inner)
            if isinstance(item, Code)
            else filled(item, inner)
            for item in self.items
        ]
        return "\n".join(
            [self.opening, *(f"{' ' * inner}{part}," for part in parts), " " * indent + self.closing]
        )

    def line(self) -> str:
        parts = (
            i if isinstance(i, str) else i.line() if isinstance(i, Code) else flat(i) for i in self.items
        )
        return f"{self.opening}{', '.join(parts)}{self.closing}"


def search_script(schema: Schema, predictors: Mapping[str, Predictor], versions: Mapping[str, str]) -> str:
    blocks = [block for predictor in predictors.values() for block in predictor.blocks]
    blocks = [*related.summary_blocks(schema.related), *blocks]
    known = {"data.units is not None": bool(schema.split)}
    new_columns = any(block.stage in ("related", "clean", "features") for block in blocks)
    if not (new_columns or schema.related) and all(spec["kind"] != "date" for spec in schema.columns):
        known["column.dtype.kind == 'M'"] = False
    if not schema.weight and all(block.stage != "rows" for block in blocks):
        known["data.weight is None"] = True
    if not any(block.forecaster for block in blocks):
        known["self.params.get('forecaster')"] = False
    for condition, holds in (("ctx['task'] == 'classification'", "n_classes"), ("ctx['time']", "time")):
        if len(values := {bool(predictor.ctx[holds]) for predictor in predictors.values()}) == 1:
            known[condition] = values.pop()
    summaries = [predictor.summary for predictor in predictors.values()]
    inner = {"ctx['units'] is None": not schema.split}
    inner["ctx.get('monotone')"] = any(predictor.ctx.get("monotone") for predictor in predictors.values())
    sources = {source: trimmed(block, inner) for source, block in {b.source: b for b in blocks}.items()}

    def plan(builds: Mapping[str, str]) -> str:
        names = {source: builds[short] for source, short in sources.items()}
        return plan_text(predictors, names, schema.related)

    short = [replace(block, source=sources[block.source]) for block in blocks]
    tables, runtime = table_code(schema), RUNTIME
    if schema.related:
        tables, runtime = with_related_readers(tables, schema.related["tables"]), [*RUNTIME, *related.RUNTIME]
    return compose(summaries, versions, plan, short, runtime, known, tables, bool(schema.related))


def plan_text(predictors: Mapping[str, Predictor], builds: Mapping[str, str], linked: Spec | None) -> str:
    models: list[Any] = []
    adjustments: list[Any] = []
    for target, predictor in predictors.items():
        model = ensemble_code(predictor, builds)
        models.append(model._replace(opening=f"{flat(target)}: {model.opening}"))
        steps: list[Any] = [Code("(", [builds[b.source], b.params, s]) for b, s in predictor.adjustments]
        if len(steps) == 1:
            adjustments.append(steps[0]._replace(opening=f"{flat(target)}: [(", closing=")]"))
        elif steps:
            adjustments.append(Code(f"{flat(target)}: [", steps, "]"))
    postprocess = POSTPROCESS.format(adjustments=display(adjustments).text(4, len("learned = ")))
    spreads = {target: predictor.spread for target, predictor in predictors.items() if predictor.spread}
    in_folds = any(b.stage == "related" for predictor in predictors.values() for b in predictor.blocks)
    parts = related.related_parts(linked, builds, in_folds)
    returned = WITH_QUANTILES.format(spreads=filled(spreads, 4, 56), rows=parts["rows"])
    bands = {
        target: {key: band[key] for key in ("powers", "floor", "quantiles")}
        for target, predictor in predictors.items()
        if (band := predictor.band) and band["quantiles"]
    }
    if bands:
        returned = WITH_BANDS.format(bands=filled(bands, 4, 54))
    return PLAN.format(
        **parts,
        summary=SUMMARY if bands else "",
        returned=returned if spreads or bands else "return prediction_table(rows, results)",
        context=context_text(predictors),
        models=display(models).text(4, len("return ")),
        postprocess=postprocess if adjustments else "",
        final="postprocess(target, values)" if adjustments else "values",
    )


def display(entries: list[Any]) -> Code:
    """A dictionary. One entry alone shares its brackets' lines."""
    if len(entries) == 1:
        return entries[0]._replace(opening="{" + entries[0].opening, closing=entries[0].closing + "}")
    return Code("{", entries, "}")


def context_text(predictors: Mapping[str, Predictor]) -> str:
    contexts = {}
    for target, predictor in predictors.items():
        read = [challenges_read(block.source) for block in predictor.blocks]
        found = predictor.ctx["challenges"].items()
        kept = {tag: columns for tag, columns in found if any(tags is None or tag in tags for tags in read)}
        contexts[target] = {**predictor.ctx, "challenges": kept, "threads": predictor.threads}
    return filled(contexts, 0) if len(contexts) > 1 else f"{{{flat(target)}: {filled(contexts[target], 0)}}}"


def ensemble_code(predictor: Predictor, builds: Mapping[str, str]) -> Code:
    def step(kind: type, block: Block | None, *inner: Code) -> Code:
        own: list[Any] = [builds[block.source], *filter(None, [block.params])] if block else []
        return Code(f"{kind.__name__}(", [*inner, *own])

    codes = []
    for member in predictor.members:
        steps: list[Any] = assemble(member.pipeline.blocks, predictor.ctx, step)
        if member.fits > 1:
            steps[-1] = Code("Bagged(", [flat(member.fits), steps[-1]])
        code = steps[0] if len(steps) == 1 else Code("Chain(", steps)
        if member.threads != predictor.threads:
            code = Code("Threads(", [flat(member.threads), code])
        codes.append(code if member.rows is None else Code("Subsample(", [flat(member.rows), code]))
    if len(codes) > 1:
        stack = predictor.stack
        pairs = zip(stack["slopes"] if stack else [m.weight for m in predictor.members], codes, strict=True)
        parts: list[Any] = [c._replace(opening=f"({flat(w)}, {c.opening}", closing="))") for w, c in pairs]
        return Code("Stack(", [flat(stack["level"]), *parts]) if stack else Code("Average(", parts)
    return codes[0] if codes else Code("Constant(", [flat(predictor.trivial)])
