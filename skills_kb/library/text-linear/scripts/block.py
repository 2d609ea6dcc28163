"""A sparse linear model on words, word pairs and the other columns."""

from typing import Any

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, QuantileTransformer


def documents(column: pd.Series) -> pd.Series:
    """A fixed first word keeps the vocabulary from being empty, and marks how a text begins."""
    return "start " + column.fillna("").astype(str).str[:2000]


def build(ctx: dict[str, Any]) -> Any:
    numbers = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True),
        QuantileTransformer(n_quantiles=min(ctx["rows"], 100), random_state=ctx["seed"]),
    )
    parts = [
        ("numbers", numbers, ctx["numeric"]),
        ("categories", OneHotEncoder(handle_unknown="ignore"), ctx["categorical"]),
    ]
    for position, name in enumerate(ctx["text"]):
        words = TfidfVectorizer(
            ngram_range=(1, 2), min_df=1 + (ctx["rows"] > 2000), max_features=50_000, sublinear_tf=True
        )
        parts.append((f"text{position}", make_pipeline(FunctionTransformer(documents), words), name))
    model = LogisticRegression(C=10, max_iter=150) if ctx["n_classes"] else Ridge(alpha=1.0)
    return make_pipeline(ColumnTransformer(parts), model)
