"""A two-layer neural network."""

from copy import deepcopy
from typing import Any

import numpy as np
from skill_helpers.encoders import scaled_encoder
from skill_helpers.splits import holdout
from sklearn.base import BaseEstimator, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler


def compress_tails(X: np.ndarray) -> np.ndarray:
    """Leaves ordinary values as they are. Single precision halves the training time."""
    return (X / np.sqrt(1 + (X / 4) ** 2)).astype("float32")


class StoppedEarly(BaseEstimator):
    """Keeps the network of the epoch that scored best on held-out rows.

    scikit-learn's own early stopping cannot be told which rows to hold out.
    """

    def __init__(self, ctx: dict[str, Any], network: Any) -> None:
        self.ctx = ctx
        self.network = network

    def fit(self, X: np.ndarray, y: np.ndarray) -> "StoppedEarly":
        network = clone(self.network)
        classes = {"classes": np.unique(y)} if self.ctx["n_classes"] else {}
        # Too few held-out rows, in all or of one class, would stop it by chance.
        if len(y) < 200 or (classes and np.bincount(y).min() < 10):
            self.network_ = network.fit(X, y)
            return self
        kept, held = holdout(self.ctx, np.arange(len(y)), len(y) // 10, y)
        # Given a number for a seed, every epoch would shuffle the rows alike.
        network.set_params(random_state=np.random.RandomState(self.ctx["seed"]))
        best, waited = -np.inf, 0
        for _ in range(network.max_iter):
            score = network.partial_fit(X[kept], y[kept], **classes).score(X[held], y[held])
            waited = 0 if score >= best + network.tol else waited + 1
            if score > best:
                best, self.network_ = score, deepcopy(network)
            if waited > network.n_iter_no_change:
                break
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.network_.predict(X)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.network_.predict_proba(X)


def build(ctx: dict[str, Any]) -> Any:
    if not ctx["numeric"] + ctx["categorical"]:
        return DummyClassifier() if ctx["n_classes"] else DummyRegressor()
    encode = scaled_encoder(ctx, max_categories=50)
    batch = int(np.clip(ctx["rows"] // 16, 1, 256))
    steps = 1500 if ctx["rows"] < 3000 else 5000 * ctx["effort"] ** 0.5
    params = {
        "hidden_layer_sizes": (96, 48),
        "learning_rate_init": 0.003,
        "alpha": min(1.0, 100 / ctx["rows"]),
        "batch_size": batch,
        "max_iter": int(np.clip(steps * batch / ctx["rows"], 4, 100)),
        "n_iter_no_change": 12,
        "random_state": ctx["seed"],
    }
    if ctx["n_classes"]:
        network = StoppedEarly(ctx, MLPClassifier(**params))
    else:
        scale = make_pipeline(
            StandardScaler(), FunctionTransformer(np.float32, np.float64, check_inverse=False)
        )
        network = TransformedTargetRegressor(
            StoppedEarly(ctx, MLPRegressor(**params)), transformer=scale, check_inverse=False
        )
    return make_pipeline(encode, FunctionTransformer(compress_tails), network)
