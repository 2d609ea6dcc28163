"""A Gaussian process: a Matérn kernel with a length scale for each column, plus a linear trend."""

from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize
from scipy.special import softmax
from skill_helpers.encoders import scaled_encoder
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import make_pipeline

TUNING_ROWS = 300
EXACT_ROWS = 2400
# A longer table is fitted through this many of its rows, as centres for all the others.
CENTRES = 900
MOST_ROWS = 60_000


def kernel(A: np.ndarray, B: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The Matérn 3/2 part, its slope in the squared distance, and the linear part.

    `logs` holds the logarithms of the inverse length scales, then of the smooth, linear and noise variances.
    """
    scales, (smooth, linear, _) = np.exp(logs[:-3]), np.exp(logs[-3:])
    A, B = A * scales, B * scales
    products = A @ B.T
    distance = np.sqrt(np.maximum(3 * (A**2).sum(axis=1)[:, None] + 3 * (B**2).sum(axis=1) - 6 * products, 0))
    decay = smooth * np.exp(-distance)
    return (1 + distance) * decay, -1.5 * decay, linear * products


def objective(logs: np.ndarray, X: np.ndarray, Y: np.ndarray, prior: np.ndarray) -> tuple[float, np.ndarray]:
    """The negative log marginal likelihood with a weak prior, and its gradient."""
    smooth, slope, linear = kernel(X, X, logs)
    noise, outputs = np.exp(logs[-1]), Y.shape[1]
    factor = cho_factor(smooth + linear + noise * np.eye(len(X)), lower=True)
    half = np.tril(lapack.dpotri(factor[0], lower=True)[0])
    inverse = half + np.tril(half, -1).T
    dual = inverse @ Y
    change = 0.5 * (outputs * inverse - dual @ dual.T)
    scaled, pull = X * np.exp(logs[:-3]), change * slope
    by_scale = 4 * (pull.sum(axis=1) @ scaled**2 - ((pull @ scaled) * scaled).sum(axis=0))
    by_scale += 2 * np.exp(logs[-2]) * ((change @ scaled) * scaled).sum(axis=0)
    gradient = np.r_[by_scale, (change * smooth).sum(), (change * linear).sum(), noise * np.trace(change)]
    value = 0.5 * (Y * dual).sum() + outputs * np.log(np.diag(factor[0])).sum()
    firmness = np.r_[np.full(X.shape[1], 0.5), 0.1, 0.1, 0.05]
    return value + 0.5 * firmness @ (logs - prior) ** 2, gradient + firmness * (logs - prior)


class GaussianProcess(BaseEstimator):
    def __init__(self, classes: int, seed: int) -> None:
        self.classes = classes
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> "GaussianProcess":
        order = np.random.default_rng(self.seed).permutation(len(y))[:MOST_ROWS]
        X, Y = X[order], np.eye(self.classes)[y[order]] if self.classes else y[order, None]
        self.centre_, self.scale_ = Y.mean(axis=0), np.sqrt(Y.var(axis=0).mean()) or 1.0
        Y = (Y - self.centre_) / self.scale_
        prior = np.r_[np.full(X.shape[1], -0.5 * np.log(4 * X.shape[1])), 0.0, 0.0, -1.5]
        bounds = [(-7, 2)] * X.shape[1] + [(-7, 5), (-7, 5), (-12, 1)]
        rows = TUNING_ROWS if len(X) <= EXACT_ROWS else 3 * TUNING_ROWS // 2
        sample = (X[:rows], Y[:rows, : 1 if self.classes == 2 else None], prior)
        self.logs_ = minimize(objective, prior, sample, jac=True, bounds=bounds, options={"maxfun": 20}).x
        noise = np.exp(self.logs_[-1])
        self.rows_ = X if len(X) <= EXACT_ROWS else X[:CENTRES]
        covariance = self.covariance(self.rows_)
        if len(X) <= EXACT_ROWS:
            self.dual_ = cho_solve(cho_factor(covariance + noise * np.eye(len(X))), Y)
        else:
            self.dual_ = self.through_centres(X, Y, noise * covariance)
        if self.classes:
            some = min(len(X), 600)
            self.calibrate(covariance[:some, :some] + noise * np.eye(some), Y[:some], y[order][:some])
        return self

    def through_centres(self, X: np.ndarray, Y: np.ndarray, penalty: np.ndarray) -> np.ndarray:
        """The subset-of-regressors approximation, whose time grows only in proportion to the rows."""
        products, sums = penalty, 0.0
        for start in range(0, len(X), 500):
            part = self.covariance(X[start : start + 500])
            products, sums = products + part.T @ part, sums + part.T @ Y[start : start + 500]
        return np.linalg.solve(products + 1e-13 * np.trace(products) * np.eye(len(products)), sums)

    def calibrate(self, covariance: np.ndarray, Y: np.ndarray, y: np.ndarray) -> None:
        """Choose how sharply scores become probabilities, on exact leave-one-out predictions."""
        inverse = np.linalg.inv(covariance)
        scores = (Y - inverse @ Y / np.diag(inverse)[:, None]) * self.scale_ + self.centre_
        grid, truth = np.geomspace(1, 20, 20), np.eye(self.classes)[y]
        self.sharpness_ = grid[np.argmin([((softmax(s * scores, axis=1) - truth) ** 2).sum() for s in grid])]

    def covariance(self, X: np.ndarray) -> np.ndarray:
        smooth, _, linear = kernel(X, self.rows_, self.logs_)
        return smooth + linear

    def predict(self, X: np.ndarray) -> np.ndarray:
        parts = [self.covariance(X[start : start + 2000]) @ self.dual_ for start in range(0, len(X), 2000)]
        return np.concatenate(parts) * self.scale_ + self.centre_

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness_ * self.predict(X), axis=1)


def build(ctx: dict[str, Any]) -> Any:
    if not ctx["numeric"] + ctx["categorical"]:
        return DummyClassifier() if ctx["n_classes"] else DummyRegressor()
    encode = scaled_encoder(ctx, max_categories=20)
    return make_pipeline(encode, GaussianProcess(ctx["n_classes"], ctx["seed"]))
