from typing import Any

import numpy as np
import pandas as pd

MOST_LEVELS = 200


class KnownFutureRegression:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx, self.trend = ctx, ctx["params"].get("trend", True)

    def steps(self, X: pd.DataFrame) -> np.ndarray:
        elapsed = (X[self.ctx["time"]] - self.end) / pd.Timedelta(days=self.ctx["series"]["step_days"])
        return elapsed.fillna(0).to_numpy()

    def series(self, X: pd.DataFrame) -> np.ndarray:
        return X[self.ctx["entities"]].assign(_=0).pipe(pd.util.hash_pandas_object, index=False).to_numpy()

    def design(self, X: pd.DataFrame) -> np.ndarray:
        t = self.steps(X)
        columns = [t * self.trend, X[self.ctx["numeric"]].fillna(self.medians).to_numpy()]
        for period in self.periods:
            turns = 2 * np.pi * t[:, None] / period * np.arange(1, int(min(period / 2, 4)) + 1)
            columns += [np.sin(turns).round(9), np.cos(turns)]
        columns += [X[name].cat.codes.to_numpy()[:, None] == codes for name, codes in self.levels.items()]
        return np.column_stack(columns)

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "KnownFutureRegression":
        self.log = self.ctx["params"].get("log", False) and y.min() >= 0
        self.least = 0.0 if y.min() >= 0 else -np.inf
        y = np.log1p(y) if self.log else y
        self.end, self.medians = X[self.ctx["time"]].max(), X[self.ctx["numeric"]].median().fillna(0)
        t, series = self.steps(X), self.series(X)
        self.periods = [period for period in self.ctx["series"]["periods"] if -t.min() >= 1.5 * period]
        self.levels = {}
        for name in self.ctx["categorical"]:
            counts = X[name].cat.codes.value_counts().head(MOST_LEVELS)
            if name not in self.ctx["entities"]:
                self.levels[name] = counts.index[counts >= 5].to_numpy()

        # Subtracting each series' means fits its level without a column for it.
        table = pd.DataFrame(np.column_stack([self.design(X), y]))
        sizes = table.groupby(series).size()
        self.overall = table.mean()
        self.means = table.groupby(series).mean()[sizes >= 3]
        centred = table.to_numpy() - self.centres(series)
        A, target = centred[:, :-1], centred[:, -1]
        scale = np.where(A.std(axis=0) > 1e-9 * np.abs(self.overall[:-1]) + 1e-12, A.std(axis=0), np.inf)
        A = A / scale
        values, vectors = np.linalg.eigh(A.T @ A)
        projected, best = vectors.T @ (A.T @ target), np.inf
        for penalty in len(y) * np.geomspace(1e-7, 1, 8):
            weights = vectors @ (projected / (values + penalty))
            rest = target - A @ weights
            free = max(len(y) - len(self.means) - 1.4 * np.sum(values / (values + penalty)), 0.1)
            if (error := rest @ rest / free**2) < best:
                best, self.weights, errors = error, weights / scale, rest

        order = np.argsort(t, kind="stable")
        errors = pd.Series(errors[order]).groupby(series[order])
        before, now = errors.shift().fillna(0), errors.obj
        self.lasting = float(np.clip(before @ now / (before @ before + 1e-300), 0, 1))
        self.latest, self.ends = errors.last(), pd.Series(t).groupby(series).max()
        return self

    def centres(self, series: np.ndarray) -> np.ndarray:
        return self.means.reindex(series).fillna(self.overall).to_numpy()

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        series = self.series(X)
        centres = self.centres(series)
        since = np.abs(self.steps(X) - self.ends.reindex(series).fillna(0).to_numpy())
        carried = self.latest.reindex(series).fillna(0).to_numpy() * self.lasting ** np.maximum(since, 1)
        values = centres[:, -1] + (self.design(X) - centres[:, :-1]) @ self.weights + carried
        return np.maximum(np.expm1(np.minimum(values, 100)) if self.log else values, self.least)


def build(ctx: dict[str, Any]) -> KnownFutureRegression:
    return KnownFutureRegression(ctx)
