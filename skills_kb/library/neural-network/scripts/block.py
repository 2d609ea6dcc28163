"""A two-layer neural network."""

from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    StandardScaler,
)


def compress_tails(X: np.ndarray) -> np.ndarray:
    """Leaves ordinary values as they are. Single precision halves the training time."""
    return (X / np.sqrt(1 + (X / 4) ** 2)).astype("float32")


class Classifier(MLPClassifier):
    def fit(self, X: np.ndarray, y: np.ndarray) -> "Classifier":
        # The rows held out for early stopping are stratified, which needs a few of every class.
        self.early_stopping = self.early_stopping and bool(np.bincount(y).min() >= 10)
        return super().fit(X, y)


def build(ctx: dict[str, Any]) -> Any:
    if not ctx["numeric"] + ctx["categorical"]:
        return DummyClassifier() if ctx["n_classes"] else DummyRegressor()
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True), StandardScaler()
    )
    categories = OneHotEncoder(handle_unknown="ignore", max_categories=50)
    encode = ColumnTransformer(
        [("numbers", numbers, ctx["numeric"]), ("categories", categories, ctx["categorical"])],
        sparse_threshold=0,
    )
    batch = int(np.clip(ctx["rows"] // 16, 1, 256))
    steps = 1500 if ctx["rows"] < 3000 else 5000 * ctx["effort"] ** 0.5
    params = {
        "hidden_layer_sizes": (96, 48),
        "learning_rate_init": 0.003,
        "alpha": min(1.0, 100 / ctx["rows"]),
        "batch_size": batch,
        "max_iter": int(np.clip(steps * batch / ctx["rows"], 4, 100)),
        "early_stopping": ctx["rows"] >= 200,
        "n_iter_no_change": 12,
        "random_state": ctx["seed"],
    }
    if ctx["n_classes"]:
        network = Classifier(**params)
    else:
        scale = make_pipeline(
            StandardScaler(), FunctionTransformer(np.float32, np.float64, check_inverse=False)
        )
        network = TransformedTargetRegressor(MLPRegressor(**params), transformer=scale, check_inverse=False)
    return make_pipeline(encode, FunctionTransformer(compress_tails), network)
