"""Write a recipe as `pipeline.py`. Users' text enters it only as literals."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from prism.data.schema import Schema
from prism.export.literals import flat, literal
from prism.export.script import compose, filled
from prism.export.tables import reader_code
from prism.recipes.estimators import call
from prism.recipes.model import Group, Recipe
from prism.runtime.assembly import PREPARATIONS
from prism.trials.pipeline import Block

_RUNTIME = ("prism.runtime.recipe", "prism.runtime.recipe_blocks")
_SCALERS = {
    "standard": "StandardScaler",
    "minmax": "MinMaxScaler",
    "robust": "RobustScaler",
    "maxabs": "MaxAbsScaler",
}
_PLAN = '''\
from typing import Any

import pandas as pd
from sklearn.compose import ColumnTransformer
from threadpoolctl import threadpool_limits
{imports}

LAYOUT = {layout}


def training_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have their targets and pass the filters. The rows to predict are never filtered."""
    keep = table[LAYOUT["targets"]].notna().all(axis=1).to_numpy(copy=True)
{filters}    return table[keep]


def fit_table(table: pd.DataFrame) -> Any:
    preparation = ColumnTransformer(
        [
{groups}        ],
        sparse_threshold=0,
    )
    estimator = {estimator}
{steps}    return RecipeFit(LAYOUT, preparation, estimator{pinned}).fit(training_rows(table))


def fit(train: str) -> Any:
    # With more threads sums are taken in another order, and the last digits change.
    with threadpool_limits(1):
        return fit_table(read_training(train))


def predict(fitted: Any, test: str) -> pd.DataFrame:
    with threadpool_limits(1):
        return fitted.predict(read_rows(test))
'''


def _transformers(group: Group, imports: set[str]) -> list[str]:
    steps: list[tuple[str, dict[str, Any]]] = []
    if group.impute:
        fill = {} if group.fill is None else {"fill_value": group.fill}
        steps.append(("SimpleImputer", {"strategy": group.impute, **fill}))
    if group.encode == "one_hot":
        drop = {"drop": group.drop} if group.drop else {}
        steps.append(("OneHotEncoder", {"handle_unknown": group.unknown, "sparse_output": False, **drop}))
    elif group.encode:
        unknown = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
        steps.append(("OrdinalEncoder", unknown if group.unknown == "ignore" else {}))
    if group.scale:
        steps.append((_SCALERS[group.scale], {}))
    return [call(name, params, None, imports) for name, params in steps]


def _group(number: int, group: Group, imports: set[str]) -> str:
    steps = "".join(f"    {step},\n" for step in _transformers(group, imports))
    if steps:
        imports.add("from sklearn.pipeline import make_pipeline")
    parts = [
        f'"{group.kind}_{number}"',
        f"make_pipeline(\n{steps})" if steps else '"passthrough"',
        literal(group.columns, 16).replace("\n" + " " * 16, "\n"),
    ]
    body = textwrap.indent("".join(f"{part},\n" for part in parts), " " * 4)
    return textwrap.indent(f"(\n{body}),\n", " " * 12)


def pinned_blocks(recipe: Recipe, author: str = "user") -> list[Block]:
    """In the order in which they run: as they are listed, but the target's last."""
    blocks = [Block(block.stage, block.name, block.source, author=author) for block in recipe.blocks]
    return sorted(blocks, key=lambda block: block.stage == "target")


def recipe_script(
    recipe: Recipe,
    layout: dict[str, Any],
    schema: Schema,
    summaries: Sequence[str] = (),
    versions: Mapping[str, str] | None = None,
) -> str:
    known = {"y.ndim == 1": len(recipe.targets) == 1, "self.blocks": bool(recipe.blocks)}
    if layout["task"] == "regression":
        known["self.layout['proba']"] = False
    summaries = ["Carries out recipe.yaml as written.", *summaries]
    plan = partial(_plan, recipe, layout)
    return compose(
        summaries, versions or {}, plan, pinned_blocks(recipe), _RUNTIME, known, reader_code(schema)
    )


def _plan(recipe: Recipe, layout: dict[str, Any], builds: Mapping[str, str]) -> str:
    imports: set[str] = set()
    filters = steps = ""
    for rule in recipe.filters:
        terms = rule.model_dump(exclude_defaults=True, exclude={"column"})
        arguments = ", ".join(f"{key}={flat(value)}" for key, value in terms.items())
        filters += f"    keep &= passes(table[{flat(rule.column)}], {arguments})\n"
    for block in pinned_blocks(recipe):
        kind = PREPARATIONS[block.stage].__name__ if block.stage in PREPARATIONS else "PinnedTarget"
        steps += f"        {kind}({builds[block.source]}),\n"
    ctx: dict[str, Any] = {
        **{"task": layout["task"], "metric": layout["metric"], "target": layout["targets"][0], "text": []},
        **{"challenges": {}, "group": None, "time": None, "entities": [], "clock": {}, "series": None},
        **{"seed": recipe.seed, "threads": 1, "effort": 1.0},
    }
    groups = "".join(_group(number, group, imports) for number, group in enumerate(recipe.features, 1))
    estimator = call(recipe.estimator.name, recipe.estimator.params, recipe.seed, imports)
    return _PLAN.format(
        imports="\n".join(sorted(imports)),
        layout=filled(layout, 0),
        filters=filters,
        groups=groups,
        estimator=estimator,
        steps=f"    steps = [\n{steps}    ]\n    ctx = {filled(ctx, 4)}\n" if steps else "",
        pinned=", PinnedBlocks(steps, ctx)" if steps else "",
    )
