"""One decision tree, pruned to the splits that clearly pay."""

from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier


def build(ctx: dict[str, Any]) -> Any:
    if not ctx["numeric"] + ctx["categorical"]:
        return DummyClassifier()
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True))
    categories = OneHotEncoder(handle_unknown="ignore", max_categories=30)
    encode = ColumnTransformer(
        [("numbers", numbers, ctx["numeric"]), ("categories", categories, ctx["categorical"])],
        sparse_threshold=0,
    )
    # A split must save about four bits in all, which chance alone seldom does.
    tree = DecisionTreeClassifier(
        criterion="entropy", max_depth=6, ccp_alpha=4 / ctx["rows"], random_state=ctx["seed"]
    )
    return make_pipeline(encode, tree)
