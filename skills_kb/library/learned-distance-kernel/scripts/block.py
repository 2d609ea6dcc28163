"""Kernel ridge under a learned distance, fitted exactly within overlapping parts of the table."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve
from scipy.special import ndtri, softmax
from skill_helpers.boosting import quick_trees
from skill_helpers.encoders import scaled_encoder
from skill_helpers.ranks import drawn_in, quantile_ranks
from skill_helpers.splits import holdout

DEFAULTS = {"power": 0.2, "focus": 0.18, "width": 0.7, "length": 1.0}
LEARNING_ROWS, PART_ROWS, GRADIENT_ROWS = 2500, 4000, 1200
MOST_COLUMNS, MOST_TURNS = 200, 4
# Each half of a part also takes the rows just across the cut.
HALF = 0.58


def distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    left = np.c_[-2 * A, np.ones(len(A)), (A**2).sum(axis=1)]
    squares = (left @ np.c_[B, (B**2).sum(axis=1), np.ones(len(B))].T).astype("float32")
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def solved(kernel: np.ndarray, Y: np.ndarray, ridge: float) -> np.ndarray:
    np.fill_diagonal(kernel, 1 + ridge)
    return cho_solve(cho_factor(kernel.T, check_finite=False), Y, check_finite=False)


def chances(shares: np.ndarray, floor: float, sharpness: float) -> np.ndarray:
    """Probabilities from least-squares estimates of the classes' shares, which may be negative."""
    return softmax(sharpness * np.log(np.logaddexp(0, shares / floor) + 1e-6), axis=1)


class LearnedDistance:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx, self.settings = ctx, DEFAULTS | ctx["params"]
        self.size = self.settings["length"] ** 0.5

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "LearnedDistance":
        ctx, classes = self.ctx, self.ctx["n_classes"]
        Y = np.eye(classes)[y] if classes else y[:, None]
        self.centre, self.scale = Y.mean(axis=0), np.sqrt(Y.var(axis=0).mean()) or 1.0
        Y = ((Y - self.centre) / self.scale).astype("float32")
        self.encoder = scaled_encoder(ctx, max_categories=20).fit(X)
        self.ranks = {}
        for n, column in enumerate(self.encoder.transform(X.iloc[:: 1 + len(X) // 20_000]).T):
            knots, ranks = quantile_ranks(column)
            if len(knots) > 2:
                self.ranks[n] = knots, ndtri(ranks)
        Z, rng = self.inputs(X), np.random.default_rng(ctx["seed"])
        kept, held = (rng.permutation(np.flatnonzero(m)) for m in holdout(ctx, X, 0.2 * (len(y) > 9), y))
        held = held[:2500] if len(held) else kept
        ridge, guesses = self.learn_distance(Z, Y, kept, held)
        if classes:
            shares, rows = guesses * self.scale + self.centre, (np.arange(len(held)), y[held])
            links = product((0.01, 0.03, 0.1, 0.3), (0.8, 1, 1.25, 1.6, 2, 3))
            self.link = max(links, key=lambda link: np.log(chances(shares, *link)[rows] + 1e-9).sum())
        self.parts = self.split(Z[:, self.columns] @ self.stretch, Y, ridge)
        return self

    def inputs(self, X: pd.DataFrame) -> np.ndarray:
        """Each number is halfway between its value, with the tails drawn in, and its normal score."""
        plain = np.c_[self.encoder.transform(X), np.zeros(len(X))]
        Z = drawn_in(plain)
        for n, (knots, scores) in self.ranks.items():
            Z[:, n] = (Z[:, n] + np.interp(plain[:, n], knots, scores)) / 2
        return Z

    def learn_distance(self, Z: np.ndarray, Y: np.ndarray, kept: np.ndarray, held: np.ndarray) -> Any:
        """Set `columns` and `stretch`. Return the ridge that suits them, and the held-out predictions."""
        settings, many, some = self.settings, kept[:20_000], kept[: int(LEARNING_ROWS * self.size)]
        targets = Y[many].T[np.argsort(-self.centre, kind="stable")[: 1 if Y.shape[1] < 3 else 4]]
        gains = sum(quick_trees(Z[many], each, self.ctx).feature_importance("gain") for each in targets)
        self.columns = np.argsort(-gains, kind="stable")[:MOST_COLUMNS]
        Z, stretch = Z[:, self.columns], np.diag(gains[self.columns] / (gains.max() or 1) + 1e-4)
        stretch **= settings["focus"]
        ridge, lowest = 0.2, np.inf
        for turn in range(MOST_TURNS):
            few = Z[some[:200]] @ stretch
            stretch = stretch / (2 * settings["width"] * np.median(distances(few, few)) + 1e-3)
            A, step = Z[some] @ stretch, 3 if turn else 8
            apart = distances(A, A)
            kernel, across = np.exp(-apart), np.exp(-distances(Z[held] @ stretch, A))
            ridges = np.clip([ridge / step, ridge, ridge * step], 0.004, 30)
            duals = {r: solved(kernel, Y[some], r) for r in ridges}
            losses = {r: ((across @ dual - Y[held]) ** 2).mean() for r, dual in duals.items()}
            if min(losses.values()) >= lowest:
                break
            ridge = min(losses, key=losses.__getitem__)
            self.stretch, lowest, guesses = stretch, losses[ridge], across @ duals[ridge]
            if turn < MOST_TURNS - 1:
                stretch = self.restretched(A, apart[:GRADIENT_ROWS], duals[ridge])
        return ridge, guesses

    def restretched(self, A: np.ndarray, near: np.ndarray, duals: np.ndarray) -> np.ndarray:
        """A stretch that is longest in the directions along which the present fit changes most."""
        pulls, spread = np.exp(-near) * (near > 1e-4) / (near + 1e-4), 1e-12 * np.eye(len(self.stretch))
        for dual in duals.T[:12]:
            slopes = pulls @ np.c_[A * dual[:, None], dual].astype("float32")
            slopes = (slopes[:, :-1] - slopes[:, -1:] * A[: len(near)]) @ self.stretch.T
            spread += slopes.T @ slopes
        sizes, directions = np.linalg.eigh(spread)
        return directions * (sizes / sizes.max()).clip(0) ** self.settings["power"]

    def split(self, Z: np.ndarray, Y: np.ndarray, ridge: float) -> tuple[Any, ...]:
        """A part's rows and their weights, or else a cut across the widest direction and its two sides."""
        if len(Z) <= PART_ROWS * self.size:
            return Z.astype("float32"), solved(np.exp(-distances(Z, Z)), Y, ridge)
        direction = np.linalg.eigh(np.atleast_2d(np.cov(Z.T)))[1][:, -1]
        order, count = np.argsort(along := Z @ direction, kind="stable"), int(HALF * len(Z))
        sides = (self.split(Z[rows], Y[rows], ridge) for rows in (order[:count], order[-count:]))
        return direction, np.median(along) + 1e-9, *sides

    def outputs(self, part: tuple[Any, ...], Z: np.ndarray) -> np.ndarray:
        if len(part) == 2:
            return np.exp(-distances(Z, part[0].astype(float))) @ part[1].astype(float)
        direction, cut, *sides = part
        low, values = Z @ direction < cut, np.zeros((len(Z), len(self.centre)))
        for side, rows in zip(sides, (low, ~low), strict=True):
            if rows.any():
                values[rows] = self.outputs(side, Z[rows])
        return values

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        batches = (self.inputs(X[start : start + 4000]) for start in range(0, len(X), 4000))
        values = [self.outputs(self.parts, Z[:, self.columns] @ self.stretch) for Z in batches]
        return np.concatenate(values) * self.scale + self.centre

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return chances(self.predict(X), *self.link)


def build(ctx: dict[str, Any]) -> LearnedDistance:
    return LearnedDistance(ctx)
