"""Unfitted scikit-learn steps that turn a table into a dense matrix without holes."""

from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler


def standardiser() -> Pipeline:
    """For numeric columns: the median fills the holes, and each column gets unit variance."""
    return make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())


def scaled_encoder(ctx: dict[str, Any], **one_hot: Any) -> ColumnTransformer:
    """Standardised numbers with flags for their holes, and categories encoded with the `one_hot` options."""
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True), StandardScaler()
    )
    categories = OneHotEncoder(handle_unknown="ignore", **one_hot)
    return ColumnTransformer(
        [("numbers", numbers, ctx["numeric"]), ("categories", categories, ctx["categorical"])],
        sparse_threshold=0,
    )


def forest_encoder(ctx: dict[str, Any]) -> ColumnTransformer:
    """Common categories get a column each; the codes let trees tell the rare ones apart too."""
    numbers = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    categories = OneHotEncoder(handle_unknown="ignore", max_categories=12)
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1)
    return ColumnTransformer(
        [
            ("numbers", numbers, ctx["numeric"]),
            ("categories", categories, ctx["categorical"]),
            ("codes", codes, ctx["categorical"]),
        ],
        sparse_threshold=0,
    )


class Forest(Pipeline):
    """It predicts on one thread, since several would add up the trees in a different order each time."""

    def fit(self, X: Any, y: Any, **weights: Any) -> "Forest":
        super().fit(X, y, **weights)[-1].n_jobs = 1
        return self
