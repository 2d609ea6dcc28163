"""Write a recipe as `pipeline.py`. Users' text enters it only through `repr`."""

from __future__ import annotations

import pprint
import textwrap
from typing import Any

from prism.recipes.estimators import call
from prism.recipes.model import Group, Recipe
from prism.sandbox.bundle import bundle_parts
from prism.trials.pipeline import as_function

_SCALERS = {
    "standard": "StandardScaler",
    "minmax": "MinMaxScaler",
    "robust": "RobustScaler",
    "maxabs": "MaxAbsScaler",
}
_SCRIPT = '''\
"""A recipe, carried out as written: python pipeline.py TRAIN TEST OUT.csv

Written by PRISM from recipe.yaml. It needs pandas and scikit-learn, and pyarrow for Parquet files.
The recipe's steps come first; the code that reads tables and fits the steps follows them.
"""

{imports}

LAYOUT = {layout}


def training_rows(table):
    """The rows that have their targets and pass the filters. The rows to predict are never filtered."""
    keep = table[LAYOUT["targets"]].notna().all(axis=1).to_numpy(copy=True)
{filters}    return table[keep]


{blocks}def fit(table):
    preparation = ColumnTransformer(
        [
{groups}        ],
        sparse_threshold=0,
    )
    estimator = {estimator}
{steps}    return RecipeFit(LAYOUT, preparation, estimator{pinned}).fit(training_rows(table))


# ---- The runtime: the same for every recipe ----


{runtime}

if __name__ == "__main__":
    run_recipe(LAYOUT, fit)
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
        pprint.pformat(group.columns, width=90, compact=True),
    ]
    body = textwrap.indent("".join(f"{part},\n" for part in parts), " " * 4)
    return textwrap.indent(f"(\n{body}),\n", " " * 12)


def write_script(recipe: Recipe, layout: dict[str, Any]) -> str:
    imports = {"from sklearn.compose import ColumnTransformer"}
    filters = ""
    for rule in recipe.filters:
        terms = rule.model_dump(exclude_defaults=True, exclude={"column"})
        arguments = ", ".join(f"{key}={value!r}" for key, value in terms.items())
        filters += f"    keep &= passes(table[{rule.column!r}], {arguments})\n"
    blocks, steps = "", ""
    for number, block in enumerate(recipe.blocks, 1):
        function = f"block_{number}_{block.name.replace('-', '_')}"
        blocks += as_function(function, block.source) + "\n\n"
        steps += f"        Step({block.stage!r}, {block.name!r}, {function}, {{}}),\n"
    ctx: dict[str, Any] = {
        **{"task": layout["task"], "metric": layout["metric"], "target": layout["targets"][0], "text": []},
        **{"challenges": {}, "group": None, "time": None, "entities": [], "series": None},
        **{"seed": recipe.seed, "threads": 1, "effort": 1.0},
    }
    groups = "".join(_group(number, group, imports) for number, group in enumerate(recipe.features, 1))
    estimator = call(recipe.estimator.name, recipe.estimator.params, recipe.seed, imports)
    head, runtime = bundle_parts(
        ("prism.runtime.recipe", "prism.runtime.recipe_blocks"),
        ("run_recipe", "RecipeFit", "passes", *(["PinnedBlocks"] if blocks else [])),
    )
    return _SCRIPT.format(
        imports="\n".join([head, *sorted(imports)]),
        layout="{\n" + "".join(f"    {key!r}: {value!r},\n" for key, value in layout.items()) + "}",
        filters=filters,
        blocks=blocks,
        groups=groups,
        estimator=estimator,
        steps=f"    steps = [\n{steps}    ]\n    ctx = {ctx!r}\n" if blocks else "",
        pinned=", PinnedBlocks(steps, ctx)" if blocks else "",
        runtime=runtime,
    )
