"""A random forest."""

from typing import Any

from skill_helpers.encoders import Forest, forest_encoder
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor


def build(ctx: dict[str, Any]) -> Any:
    if not ctx["numeric"] + ctx["categorical"]:
        return DummyClassifier() if ctx["n_classes"] else DummyRegressor()
    params = {
        "n_estimators": max(20, int(70 * ctx["effort"] ** 0.5)),
        "max_features": "sqrt" if len(ctx["numeric"]) > 60 else 0.33 if ctx["n_classes"] else 0.5,
        "min_samples_leaf": (1 if ctx["n_classes"] else 3) + ctx["rows"] // 15_000,
        **ctx["params"],
    }
    kind = RandomForestClassifier if ctx["n_classes"] else RandomForestRegressor
    trees = kind(random_state=ctx["seed"], n_jobs=ctx["threads"], **params)
    return Forest([("encoder", forest_encoder(ctx)), ("trees", trees)])
