from typing import Any

import numpy as np
import pandas as pd


class RegressionOnChanges:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def levels(self, X: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
        """The features in time order, filled within each series, and the series of each row."""
        X = X.sort_values(self.ctx["time"], kind="stable")
        series = X.groupby([np.zeros(len(X)), *self.ctx["entities"]], observed=True, dropna=False).ngroup()
        values = X[self.ctx["numeric"]].copy()
        values[self.positive] = np.log(values[self.positive].where(values[self.positive] > 0))
        values = values.assign(
            **{self.ctx["time"]: (X[self.ctx["time"]] - self.start) / pd.Timedelta(days=1)}
        )
        return values.groupby(series).ffill(), series

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "RegressionOnChanges":
        self.past, self.start, self.log = X, X[self.ctx["time"]].min(), y.min() > 0
        self.positive = [name for name in self.ctx["numeric"] if X[name].min() > 0]
        self.y = pd.Series(np.log(y) if self.log else y)
        levels, series = self.levels(X)
        moves = levels.groupby(series).diff().fillna(0).to_numpy()
        change = self.y[levels.index].groupby(series).diff().fillna(0).to_numpy()
        weight = np.exp(np.linspace(-3, 0, len(y)))  # links between series drift, so favour recent ones
        scale = np.sqrt(np.average(moves**2, axis=0, weights=weight))
        moves = moves / (scale := np.where(scale > 1e-12, scale, np.inf))
        gram = (moves.T * weight) @ moves + np.eye(len(scale)) * (1e-3 * weight.sum() + 1e-2 * len(scale))
        self.weights = np.linalg.solve(gram, (moves.T * weight) @ change) / scale
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        levels, series = self.levels(pd.concat([self.past, X], ignore_index=True))
        path = (levels.groupby(series).diff().fillna(0) @ self.weights).groupby(series).cumsum()
        offset = (self.y.reindex(path.index) - path).groupby(series).ffill().groupby(series).bfill()
        values = (path + offset.fillna(self.y.mean())).sort_index().to_numpy()[len(self.past) :]
        return np.exp(np.minimum(values, self.y.max() + 10)) if self.log else values


def build(ctx: dict[str, Any]) -> RegressionOnChanges:
    return RegressionOnChanges(ctx)
