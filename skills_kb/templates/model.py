"""One decision tree. A model block does its own encoding and imputation."""

from typing import Any

from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def build(ctx: dict[str, Any]) -> Pipeline:
    columns = make_column_transformer(
        (SimpleImputer(strategy="median", keep_empty_features=True), ctx["numeric"]),
        (OneHotEncoder(handle_unknown="ignore", max_categories=20), ctx["categorical"]),
    )
    tree = DecisionTreeClassifier if ctx["task"] == "classification" else DecisionTreeRegressor
    return make_pipeline(columns, tree(min_samples_leaf=5, random_state=ctx["seed"]))
