"""Prose in, a recipe and its doubts out."""

from __future__ import annotations

import re
from itertools import chain

import pandas as pd

from prism.recipes.model import Estimator, Filter, Reading, validated
from prism.recipes.offline.columns import MENTION, Columns, Embed
from prism.recipes.offline.features import read_features
from prism.recipes.offline.filters import incomplete_rows, read_filters
from prism.recipes.offline.leftovers import check_leftovers
from prism.recipes.offline.prose import Prose
from prism.recipes.offline.steps import (
    read_estimator,
    read_imputation,
    read_loading,
    read_preparation,
    read_seed,
)

_FALLBACKS = {
    "classification": "HistGradientBoostingClassifier",
    "regression": "HistGradientBoostingRegressor",
}


def _task(prose: Prose, frame: pd.DataFrame, targets: list[str]) -> str:
    classes = prose.says(r"\bclassif|Classifier\b|logistic|SVC\b|NB\b|bayes\b")
    if classes != prose.says(r"(?<!logistic )(?<!logistic)(?<!logistic-)regress(?:ion|or)\b|SVR\b"):
        return "classification" if classes else "regression"
    labels = frame[targets[0]]
    return "classification" if labels.dtype.kind == "O" or labels.nunique() <= 2 else "regression"


def _target_order(prose: Prose, columns: Columns, targets: list[str]) -> list[str]:
    """Targets as the instructions list them, since a model that fits them together depends on the order."""
    if len(targets) == 1:
        return targets
    for word in prose.find(r"\b(?:predict|target)"):
        found: dict[str, None] = {}
        for span, _ in columns.phrases(prose.text, (word.start(), prose.sentence(word.start())[1])):
            scores = dict(zip(columns.names, columns.likeness(prose.text[slice(*span)]), strict=True))
            best = max((name for name in targets if name not in found), key=scores.__getitem__, default=None)
            if best is not None and scores[best] >= MENTION:
                found[best] = None
        if len(found) == len(targets):
            return list(found)
    return targets


def read_instructions(
    instructions: str,
    frame: pd.DataFrame,
    targets: list[str],
    *,
    ignore: list[str],
    description: str = "",
    task: str | None = None,
    embed: Embed | None = None,
) -> Reading:
    """`frame` is the typed training table; `ignore` names the columns that cannot be features."""
    prose = Prose(instructions)
    columns = Columns(frame, description, embed)
    task = task or _task(prose, frame, targets)
    targets = _target_order(prose, columns, targets)
    loading = read_loading(prose, [*columns.names, *ignore])
    reserved = [*targets, *ignore, *loading.get("join", {}).get("on", [])]
    for name in ignore:
        prose.take(rf"(?<!\w){re.escape(name)}s?(?!\w)")
    seed = read_seed(prose)
    estimator = read_estimator(prose, columns, task)
    if estimator is None:
        estimator = Estimator(name=_FALLBACKS[task])
        prose.doubts.append(f"no scikit-learn estimator is named; {estimator.name} was taken")
    preparation = read_preparation(prose, columns)
    filters = read_filters(prose, columns, targets)
    for kind, imputation in read_imputation(prose, columns).items():
        preparation[kind] |= imputation
    complete = incomplete_rows(prose, columns, [rule.column for rule in filters])
    kinds = read_features(prose, columns, reserved)
    if complete is not None:
        names = complete or [name for names in kinds.values() for name in names]
        filters += [Filter(column=name, missing="drop") for name in dict.fromkeys(names)]
    check_leftovers(prose, columns, reserved, [*chain(*kinds.values())], [rule.column for rule in filters])

    if kinds["categorical"] and not preparation["categorical"]["encode"]:
        preparation["categorical"]["encode"] = "one_hot"
        prose.notes.append("No encoding is named, so categories are one-hot encoded.")
    imputes = prose.says(r"\bimput|\bfill") or any("impute" in group for group in preparation.values())
    if imputes and not prose.says(r"\b(?:no|not|n't|without) (?:imput|fill)"):
        for kind, how in (("numeric", "median"), ("categorical", "most_frequent")):
            if (
                "impute" not in preparation[kind]
                and complete is None
                and frame[kinds[kind]].isna().any(axis=None)
            ):
                preparation[kind]["impute"] = how
                prose.doubts.append(f"how to impute {kind} features is not said; {how} was taken")
    groups = [{"kind": kind, "columns": names, **preparation[kind]} for kind, names in kinds.items() if names]
    data = {"format": 1, "targets": targets, **loading, "filters": filters, "features": groups}
    recipe = validated(
        {**data, "estimator": estimator, "seed": seed}, "the recipe read from the instructions"
    )
    return Reading(recipe, prose.doubts, prose.notes)
