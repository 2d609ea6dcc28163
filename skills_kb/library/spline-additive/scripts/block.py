"""A smooth curve for each numeric column, added up."""

from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer, SplineTransformer, StandardScaler


def build(ctx: dict[str, Any]) -> Any:
    if not ctx["numeric"] + ctx["categorical"]:
        return DummyClassifier() if ctx["n_classes"] else DummyRegressor()
    # Splines on ranks put their knots where the data is; the plain columns carry the linear part.
    curves = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True),
        QuantileTransformer(n_quantiles=min(ctx["rows"], 12), random_state=ctx["seed"]),
        SplineTransformer(n_knots=ctx["params"].get("knots", 4 if ctx["rows"] < 2000 else 7)),
    )
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True), StandardScaler()
    )
    categories = OneHotEncoder(handle_unknown="ignore", min_frequency=2, max_categories=40)
    encode = ColumnTransformer(
        [
            ("numbers", numbers, ctx["numeric"]),
            ("categories", categories, ctx["categorical"]),
            ("curves", curves, ctx["numeric"]),
        ],
        sparse_threshold=0,
    )
    if ctx["n_classes"]:
        return make_pipeline(encode, LogisticRegression(C=1.0, max_iter=200))
    return make_pipeline(encode, RidgeCV(np.logspace(-3, 3, 13)))
