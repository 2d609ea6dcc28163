"""Extremely randomised trees."""

from typing import Any

from skill_helpers.encoders import Forest, forest_encoder
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor


def build(ctx: dict[str, Any]) -> Any:
    if not ctx["numeric"] + ctx["categorical"]:
        return DummyClassifier() if ctx["n_classes"] else DummyRegressor()
    params = {
        "n_estimators": max(20, int((80 if ctx["rows"] < 3000 else 50) * ctx["effort"] ** 0.5)),
        "max_features": 0.2 if len(ctx["numeric"]) > 60 else 0.5,
        # Larger leaves keep a large table's forest to a size that can be saved.
        "min_samples_leaf": 1 + ctx["rows"] * max(ctx["n_classes"], 4) // 120_000,
        **ctx["params"],
    }
    kind = ExtraTreesClassifier if ctx["n_classes"] else ExtraTreesRegressor
    trees = kind(random_state=ctx["seed"], n_jobs=ctx["threads"], **params)
    return Forest([("encoder", forest_encoder(ctx)), ("trees", trees)])
