"""Fit a pipeline's blocks, stage by stage, and hold each block to its contract."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from prism.runtime.series import EachSeries


class Step(NamedTuple):
    """One block of a pipeline. `block()` runs the block's text and returns its `build` function."""

    stage: str
    name: str
    block: Callable[[], Callable[[dict[str, Any]], Any]]
    params: dict[str, Any]


class BlockError(RuntimeError):
    """A block failed or broke its contract. The cause is chained."""

    def __init__(self, block: str) -> None:
        super().__init__(f"block {block!r} failed")
        self.block = block


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise BlockError(name) from error


def build_step(step: Step, ctx: dict[str, Any], X: pd.DataFrame) -> Any:
    """Build a block for the columns that reach it."""
    roles: dict[str, list[str]] = {"numeric": [], "dates": [], "text": [], "categorical": []}
    for name, dtype in X.dtypes.items():
        role = {"f": "numeric", "M": "dates"}.get(
            dtype.kind, "text" if name in ctx["text"] else "categorical"
        )
        roles[role].append(name)
    return step.block()({**ctx, **roles, "rows": len(X), "params": dict(step.params)})


def plain_column(column: pd.Series, kind: str | None = None) -> pd.Series:
    """A column as finite floats ("f"), timestamps ("M") or strings ("O"): the types that blocks see."""
    if kind is None:
        kind = "f" if column.dtype.kind in "biuf" else "M" if column.dtype.kind == "M" else "O"
    if kind == "f":
        values = column.to_numpy(dtype="float64", na_value=np.nan)
        return pd.Series(np.where(np.isinf(values), np.nan, values))
    if kind == "M":
        return pd.to_datetime(column).reset_index(drop=True)
    codes, uniques = pd.factorize(column)
    return pd.Series(np.array([*map(str, uniques), np.nan], dtype=object)[codes], dtype=object)


def plain_frame(frame: Any, rows: int, kinds: dict[str, str] | None = None) -> pd.DataFrame:
    """Check what a block returned. `kinds` holds the columns and types that it returned at fit."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"expected a DataFrame, got {type(frame).__name__}")
    if len(frame) != rows:
        raise ValueError(f"{rows} rows went in and {len(frame)} came out")
    frame = frame.rename(columns=str)
    if frame.columns.has_duplicates:
        raise ValueError(f"repeated column names: {list(frame.columns[frame.columns.duplicated()])}")
    if kinds is not None and set(kinds) != set(frame.columns):
        raise ValueError(f"columns differ from those at fit: {sorted(set(kinds) ^ set(frame.columns))}")
    wanted = dict.fromkeys(frame.columns) if kinds is None else kinds
    return pd.DataFrame({n: plain_column(frame[n], kind) for n, kind in wanted.items()}, index=range(rows))


class Features:
    """The rows, clean and features stages of one pipeline."""

    def __init__(self, steps: list[Step], ctx: dict[str, Any]) -> None:
        self.steps = [step for step in steps if step.stage in ("rows", "clean", "features")]
        self.ctx = ctx
        self.fitted: list[tuple[str, Any, dict[str, str]]] = []

    def fit_transform(
        self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray | None
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray | None]:
        X = X.reset_index(drop=True)
        for step in self.steps:
            with blamed_on(step.name):
                block = build_step(step, self.ctx, X)
                if step.stage == "rows":
                    X, y, weight = self.resample(block, X, y, weight)
                    continue
                X = plain_frame(block.fit_transform(X.copy(), y.copy()), len(X))
                self.fitted.append((step.name, block, {n: dtype.kind for n, dtype in X.dtypes.items()}))
        return X, y, weight

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        X = X.reset_index(drop=True)
        for name, block, kinds in self.fitted:
            with blamed_on(name):
                X = plain_frame(block.transform(X.copy()), len(X), kinds)
        return X

    @staticmethod
    def resample(
        block: Any, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray | None
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray | None]:
        kinds = {name: dtype.kind for name, dtype in X.dtypes.items()}
        X, labels, weights = block.fit_resample(
            X.copy(), y.copy(), np.ones(len(y)) if weight is None else weight
        )
        labels, weights = np.asarray(labels, dtype=y.dtype), np.asarray(weights, dtype="float64")
        if (
            not len(labels)
            or weights.shape != labels.shape
            or not np.all(np.isfinite(weights) & (weights >= 0))
        ):
            raise ValueError("expected at least one row, and a finite weight of 0 or more for each")
        return plain_frame(X, len(labels), kinds), labels, None if np.all(weights == 1) else weights


def fit_weighted(model: Any, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray | None) -> None:
    """Fit a model or a scikit-learn Pipeline, with the row weights if it takes any."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    last, prefix = model, ""
    while isinstance(last, Pipeline):
        last, prefix = last.steps[-1][1], f"{prefix}{last.steps[-1][0]}__"
    if weight is not None and has_fit_parameter(last, "sample_weight"):
        model.fit(X, y, **{f"{prefix}sample_weight": weight})
    else:
        model.fit(X, y)


class Learner:
    """The target and model stages. Predicts values, or one probability for each of the task's classes."""

    def __init__(self, steps: list[Step], ctx: dict[str, Any]) -> None:
        self.step = next(step for step in steps if step.stage == "model")
        self.target_step = next((step for step in steps if step.stage == "target"), None)
        self.ctx = ctx
        self.target: Any = None
        self.model: Any = None

    def fit(self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray | None) -> Learner:
        ctx = self.ctx
        self.categories = {
            name: pd.Index(sorted(X[name].dropna().unique()), dtype=object)
            for name, dtype in X.dtypes.items()
            if dtype.kind == "O" and name not in ctx["text"]
        }
        if ctx["task"] == "classification":
            # A fold may lack a rare class; the model sees 0..k-1 for the classes that are present.
            self.present, y = np.unique(y, return_inverse=True)
            ctx = {**ctx, "n_classes": len(self.present)}
            if len(self.present) == 1:
                return self
        elif self.target_step:
            with blamed_on(self.target_step.name):
                self.target = build_step(self.target_step, ctx, X)
                y = finite_array(self.target.fit_transform(X.copy(), y.copy()), y.shape)
        with blamed_on(self.step.name):
            X = self.model_frame(X)
            self.model = build_step(self.step, ctx, X)
            if not hasattr(self.model, "fit") and hasattr(self.model, "forecast"):
                self.model = EachSeries(self.model, ctx)
            fit_weighted(self.model, X, y, weight)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        if self.ctx["task"] == "classification":
            return self.probabilities(X)
        with blamed_on(self.step.name):
            values = finite_array(np.ravel(self.model.predict(self.model_frame(X))), (len(X),))
        if self.target_step:
            with blamed_on(self.target_step.name):
                values = finite_array(self.target.inverse_transform(X.copy(), values), (len(X),))
        return values

    def probabilities(self, X: pd.DataFrame) -> np.ndarray:
        full = np.zeros((len(X), self.ctx["n_classes"]))
        if self.model is None:
            full[:, self.present] = 1.0
            return full
        with blamed_on(self.step.name):
            found = self.model.predict_proba(self.model_frame(X))
            full[:, self.present] = as_probabilities(finite_array(found, (len(X), len(self.present))))
        return full

    def model_frame(self, X: pd.DataFrame) -> pd.DataFrame:
        """Categories are fixed at fit, an unseen one is missing, and only forecasters keep timestamps."""
        columns: dict[str, Any] = {}
        for name, column in X.items():
            if name in self.categories:
                known = self.categories[name]
                column = pd.Categorical.from_codes(known.get_indexer(column), categories=known)
            elif column.dtype.kind == "M" and not self.step.params.get("forecaster"):
                column = (column - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
            columns[name] = column
        return pd.DataFrame(columns, index=X.index)


def finite_array(values: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(values, dtype="float64")
    if array.shape != shape:
        raise ValueError(f"expected an array of shape {shape}, got {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError("the result holds NaN or infinite values")
    return array


def as_probabilities(scores: np.ndarray) -> np.ndarray:
    scores = np.clip(scores, 1e-12, None)
    return scores / scores.sum(axis=1, keepdims=True)


class Member:
    """One pipeline of the ensemble, from typed columns to predictions."""

    def __init__(self, steps: list[Step], ctx: dict[str, Any]) -> None:
        self.features = Features(steps, ctx)
        self.learner = Learner(steps, ctx)

    def fit(self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray | None = None) -> Member:
        self.learner.fit(*self.features.fit_transform(X, y, weight))
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.learner.predict(self.features.transform(X))
