"""Extremely randomised trees."""

from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    OneHotEncoder,
    OrdinalEncoder,
)


def build(ctx: dict[str, Any]) -> Any:
    if not ctx["numeric"] + ctx["categorical"]:
        return DummyClassifier() if ctx["n_classes"] else DummyRegressor()
    # Common categories get a column each; the codes let trees tell the rare ones apart too.
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True))
    categories = OneHotEncoder(handle_unknown="ignore", max_categories=12)
    encode = ColumnTransformer(
        [
            ("numbers", numbers, ctx["numeric"]),
            ("categories", categories, ctx["categorical"]),
            (
                "codes",
                OrdinalEncoder(
                    handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1
                ),
                ctx["categorical"],
            ),
        ],
        sparse_threshold=0,
    )
    params = {
        "n_estimators": max(20, int((80 if ctx["rows"] < 3000 else 50) * ctx["effort"] ** 0.5)),
        "max_features": 0.2 if len(ctx["numeric"]) > 60 else 0.5,
        # Larger leaves keep a large table's forest to a size that can be saved.
        "min_samples_leaf": 1 + ctx["rows"] * max(ctx["n_classes"], 4) // 120_000,
        **ctx["params"],
    }
    kind = ExtraTreesClassifier if ctx["n_classes"] else ExtraTreesRegressor
    return make_pipeline(encode, kind(random_state=ctx["seed"], n_jobs=ctx["threads"], **params))
