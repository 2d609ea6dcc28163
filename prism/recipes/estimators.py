"""The scikit-learn classes that a recipe may name. A name is looked up here, never imported as given."""

from __future__ import annotations

import difflib
import inspect
from functools import cache
from typing import Any

from prism.recipes.model import RecipeError


@cache
def catalogue() -> dict[str, type]:
    from sklearn.utils import all_estimators

    return dict(all_estimators())


def task_of(name: str) -> str | None:
    """The task that a class predicts for; None for a transformer and the like."""
    from sklearn.base import ClassifierMixin, RegressorMixin

    found = catalogue()[name]
    if issubclass(found, ClassifierMixin) or name == "MultiOutputClassifier":
        return "classification"
    return "regression" if issubclass(found, RegressorMixin) else None


def parameters(name: str) -> dict[str, Any]:
    return {key: found.default for key, found in inspect.signature(catalogue()[name]).parameters.items()}


def suggestion(name: str, known: Any) -> str:
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""


def call(name: str, params: dict[str, Any], seed: int | None, imports: set[str]) -> str:
    """Source text that builds an estimator, seeded if it takes a seed. Its imports are added to `imports`."""
    if name not in catalogue():
        raise RecipeError(f"scikit-learn has no estimator {name!r}{suggestion(name, catalogue())}")
    accepted = parameters(name)
    for key in params.keys() - accepted.keys():
        raise RecipeError(f"{name} has no parameter {key!r}{suggestion(key, accepted)}")
    for key, default in accepted.items():
        if default is inspect.Parameter.empty and key not in params:
            raise RecipeError(f"{name} needs the parameter {key!r}")
    if seed is not None and "random_state" in accepted:
        params = {**params, "random_state": params.get("random_state", seed)}
    imports.add(f"from {catalogue()[name].__module__.split('._')[0]} import {name}")
    arguments = (f"{key}={_argument(value, seed, imports)}" for key, value in params.items())
    return f"{name}({', '.join(arguments)})"


def _argument(value: Any, seed: int | None, imports: set[str]) -> str:
    if isinstance(value, list):
        items = [_argument(item, seed, imports) for item in value]
        # Parameters that take a sequence of numbers, or a (name, estimator) pair, want a tuple.
        if value and not isinstance(value[0], list | dict):
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        return f"[{', '.join(items)}]"
    if isinstance(value, dict) and "name" in value and value.keys() <= {"name", "params"}:
        params = value.get("params", {})
        if not isinstance(params, dict):
            raise RecipeError(f"the params of {value['name']!r} must be a mapping")
        return call(str(value["name"]), params, seed, imports)
    return repr(value)
