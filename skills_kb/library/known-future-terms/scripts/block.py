from typing import Any

import numpy as np
import pandas as pd

MOST_TERMS = 12


def select_terms(terms: np.ndarray, y: np.ndarray, weight: np.ndarray) -> list[int]:
    """Forward selection by weighted least squares, until a term no longer earns its place."""
    root = np.sqrt(weight)
    rest = (terms - np.average(terms, axis=0, weights=weight)) * root[:, None]
    error = (y - np.average(y, weights=weight)) * root
    floor, exact, chosen = 1e-9 * np.sum(rest**2, axis=0) + 1e-20, 1e-12 * (error @ error), []
    while len(chosen) < min(MOST_TERMS, len(y) // 5) and error @ error > exact:
        size = np.einsum("ij,ij->j", rest, rest)
        gain = np.where(size > floor, (error @ rest) ** 2 / np.maximum(size, floor), 0)
        best = int(gain.argmax())
        if gain[best] <= error @ error * max(0.02, 3 * np.log(terms.shape[1] + 1) / len(y)):
            break
        chosen.append(best)
        direction = rest[:, best] / np.sqrt(size[best])
        error = error - direction * (direction @ error)
        rest -= np.outer(direction, direction @ rest)
    return chosen


class KnownFutureTerms:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.time, self.entities, self.names = ctx["time"], ctx["entities"], ctx["numeric"]
        self.ordered = not ctx["series"]["events"]

    def terms(self, X: pd.DataFrame) -> np.ndarray:
        X = X.sort_values(self.time, kind="stable")
        raw, series = X[self.names], [np.zeros(len(X)), *(X[name].cat.codes for name in self.entities)]
        level = raw.groupby(series).ffill().groupby(series).bfill().fillna(self.medians)
        terms = [level, raw.sum(axis=1), raw[self.below].max(axis=1), raw[self.above].min(axis=1)]
        if self.ordered:
            terms += [level.groupby(series).diff(shift) for shift in (1, -1)]
        return pd.concat(terms, axis=1).sort_index().fillna(0).to_numpy(dtype="float64")

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "KnownFutureTerms":
        self.past, values = X, X[self.names]
        self.medians = values.median().fillna(0)
        self.below = values.columns[values.gt(y, axis=0).sum() <= 0.05 * values.count()]
        self.above = values.columns[values.lt(y, axis=0).sum() <= 0.05 * values.count()]
        terms, weight = self.terms(X), np.ones(len(y))
        self.centre, self.scale = terms.mean(axis=0), terms.std(axis=0) + 1e-12
        terms = (terms - self.centre) / self.scale
        for _ in range(3):
            self.chosen = select_terms(terms, y, weight)
            design = np.column_stack([np.ones(len(y)), terms[:, self.chosen]])
            for _ in range(4):
                root = np.sqrt(weight)
                self.weights = np.linalg.lstsq(design * root[:, None], y * root, rcond=None)[0]
                errors = np.abs(y - design @ self.weights)
                weight = 1 / (1 + (errors / (3 * np.quantile(errors, 0.8) + 1e-9 * y.std() + 1e-100)) ** 2)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        terms = self.terms(pd.concat([self.past, X], ignore_index=True))[len(self.past) :]
        return self.weights[0] + ((terms - self.centre) / self.scale)[:, self.chosen] @ self.weights[1:]


def build(ctx: dict[str, Any]) -> KnownFutureTerms:
    return KnownFutureTerms(ctx)
