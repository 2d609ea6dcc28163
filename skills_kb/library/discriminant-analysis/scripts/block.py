"""Gaussian classes, with covariances shrunk as far as held-out rows prefer."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.special import log_softmax, softmax
from skill_helpers.splits import inner_folds

# How much of the covariance all classes share, and how far it is pulled towards its diagonal.
SHRINKAGES = [(1.0, 0.02), (1.0, 0.4), (0.5, 0.1), (0.05, 0.01), (0.05, 1.0)]
TEMPERATURES = (1.0, 0.7, 0.4, 0.2)
Cloud = tuple[np.ndarray, np.ndarray]


def clouds(Z: np.ndarray, y: np.ndarray, shared: float, diagonal: float) -> list[Cloud]:
    """Each class's centre and the Cholesky factor of its covariance."""
    centres = np.array([Z[y == k].mean(axis=0) for k in range(y.max() + 1)])
    offsets = Z - centres[y]
    pooled, found = offsets.T @ offsets / len(y), []
    for k, centre in enumerate(centres):
        own = offsets[y == k]
        # Three imagined rows of pooled spread keep a tiny class from collapsing to a point.
        spread = shared * pooled + (1 - shared) * (own.T @ own + 3 * pooled) / (len(own) + 3)
        spread = (1 - diagonal) * spread + np.diag(diagonal * np.diag(spread) + 1e-4)
        found.append((centre, np.linalg.cholesky(spread)))
    return found


def log_density(Z: np.ndarray, fitted: list[Cloud]) -> np.ndarray:
    columns = [
        -0.5 * (solve_triangular(factor, (Z - centre).T, lower=True) ** 2).sum(axis=0)
        - np.log(np.diag(factor)).sum()
        for centre, factor in fitted
    ]
    return np.column_stack(columns)


class Discriminant:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def numbers(self, X: pd.DataFrame) -> np.ndarray:
        scaled = ((X[self.ctx["numeric"]] - self.mean) / self.spread).fillna(0).clip(-8, 8)
        return np.column_stack([np.zeros(len(X)), scaled])  # The constant allows a table without numbers.

    def level_evidence(self, X: pd.DataFrame, y: np.ndarray) -> dict[str, np.ndarray]:
        """Log likelihood of each level by class. The last row is for missing and unseen values."""
        tables = {}
        for name in self.ctx["categorical"]:
            counts = np.zeros((len(X[name].cat.categories) + 1, self.ctx["n_classes"]))
            np.add.at(counts, (X[name].cat.codes.to_numpy(), y), 1)
            usual = (counts.sum(axis=1, keepdims=True) + 1) / (len(y) + len(counts))
            counts += 2 * len(counts) * usual * (counts.sum(axis=0) / counts.sum(axis=0).mean())
            tables[name] = np.log(counts / counts.sum(axis=0))
        return tables

    def evidence(self, X: pd.DataFrame, fitted: list[Cloud], tables: dict[str, np.ndarray]) -> np.ndarray:
        levels = sum(table[X[name].cat.codes.to_numpy()] for name, table in tables.items())
        return log_density(self.numbers(X), fitted) + levels

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "Discriminant":
        numbers = X[self.ctx["numeric"]]
        self.mean, self.spread = numbers.mean(), numbers.std().replace(0, 1)
        Z, self.prior = self.numbers(X), np.log(np.bincount(y) / len(y))
        losses = np.zeros((len(SHRINKAGES), len(TEMPERATURES)))
        for kept, held in inner_folds(self.ctx, X.index, 4, y)[: 4 if len(y) < 2000 else 1]:
            tables = self.level_evidence(X[kept], y[kept])
            for i, shrinkage in enumerate(SHRINKAGES):
                evidence = self.evidence(X[held], clouds(Z[kept], y[kept], *shrinkage), tables)
                for j, temperature in enumerate(TEMPERATURES):
                    logs = log_softmax(temperature * evidence + self.prior, axis=1)
                    losses[i, j] -= np.maximum(logs[np.arange(held.sum()), y[held]], -8).sum()
        best = np.unravel_index(losses.argmin(), losses.shape)
        self.clouds, self.temperature = clouds(Z, y, *SHRINKAGES[best[0]]), TEMPERATURES[best[1]]
        self.tables = self.level_evidence(X, y)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return softmax(self.temperature * self.evidence(X, self.clouds, self.tables) + self.prior, axis=1)


def build(ctx: dict[str, Any]) -> Discriminant:
    return Discriminant(ctx)
