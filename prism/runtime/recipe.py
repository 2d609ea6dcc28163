"""Carry out a recipe: what its `pipeline.py` does.

A layout is the plain description of what is fitted: the `task` and `targets`, the `numeric`, `categorical`
and `other` columns that are used, the `keys` to copy, the `weight` column, and whether to write
`proba`bilities.
"""

import operator
import sys
from typing import Any

import numpy as np
import pandas as pd

from profilers.errors import InputError

COMPARISONS = {"min": operator.ge, "max": operator.le, "above": operator.gt, "below": operator.lt}


class NotNumeric(InputError):
    def __init__(self, column: str, value: str) -> None:
        super().__init__(
            f"{column!r} must be numeric, but holds {value!r}. Filter such rows out, list the value under "
            "`missing`, or make the column categorical."
        )
        self.column = column


def as_numbers(column: pd.Series) -> pd.Series:
    """Floats, and NaN for what is not a number."""
    try:
        return column.astype("float64")
    except (TypeError, ValueError):
        return pd.to_numeric(column, errors="coerce").astype("float64")


def holds_numbers(column: pd.Series) -> bool:
    return column.dtype.kind != "M" and bool(as_numbers(column.dropna()).notna().all())


def meets(column: pd.Series, values: list[Any] | None = None, **bounds: Any) -> np.ndarray:
    """Whether each cell is within the bounds and among the values. A bound that is text is a date."""
    result = np.ones(len(column), dtype=bool)
    for key, bound in bounds.items():
        if isinstance(bound, str):
            days = pd.to_datetime(column, errors="coerce", utc=True, format="ISO8601").dt.normalize()
            result &= COMPARISONS[key](days, pd.Timestamp(bound, tz="UTC")).to_numpy()
        else:
            result &= COMPARISONS[key](as_numbers(column), bound).to_numpy()
    if values is not None:
        found = column.astype(str).isin([str(value) for value in values])
        numbers = as_numbers(pd.Series(values, dtype=object)).dropna()
        if column.dtype.kind != "O":
            found |= column.isin(numbers)
        elif any(not isinstance(value, str) for value in values):
            found |= as_numbers(column).isin(numbers)
        result &= found.to_numpy()
    return result


def passes(column: pd.Series, invert: bool = False, missing: str = "keep", **terms: Any) -> np.ndarray:
    """One filter: whether each row stays."""
    return np.where(column.isna(), missing == "keep", meets(column, **terms) != invert)


def numeric_column(column: pd.Series) -> pd.Series:
    numbers = as_numbers(column)
    if len(wrong := column[column.notna() & ~np.isfinite(numbers)]):
        raise NotNumeric(str(column.name), str(wrong.iloc[0])[:40])
    return numbers


def class_labels(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The labels as spelled, in scikit-learn's order (numbers by value), and each row's position in them."""
    ordered = as_numbers(column) if holds_numbers(column) else column
    _, first, codes = np.unique(ordered.to_numpy(), return_index=True, return_inverse=True)
    return column.to_numpy(dtype=object)[first], codes


def fitted_together(estimator: Any, classifies: bool, X: Any, y: np.ndarray, extra: dict[str, Any]) -> Any:
    """An estimator that cannot fit several targets together is copied for each."""
    from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor

    try:
        return estimator.fit(X, y, **extra)
    except ValueError:
        return (MultiOutputClassifier if classifies else MultiOutputRegressor)(estimator).fit(X, y, **extra)


class RecipeFit:
    """The recipe's steps, fitted on rows that have passed its filters. `blocks` are its pinned blocks."""

    def __init__(self, layout: dict[str, Any], preparation: Any, estimator: Any, blocks: Any = None) -> None:
        self.layout, self.preparation, self.estimator, self.blocks = layout, preparation, estimator, blocks
        self.labels: dict[str, np.ndarray] = {}

    def typed(self, table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        names = [*self.layout["numeric"], *self.layout["categorical"], *self.layout["other"]]
        if absent := [name for name in (*keys, *names) if name not in table]:
            raise InputError(f"The rows to predict lack these columns: {', '.join(map(repr, absent))}.")
        columns = {}
        for name in names:
            column = table[name].reset_index(drop=True)
            if name in self.layout["numeric"]:
                column = numeric_column(column)
            elif name in self.numbered:
                # Where categories are numbers, text is one more unknown category.
                column = as_numbers(column).mask(
                    column.notna() & as_numbers(column).isna(), sys.float_info.max
                )
            else:
                column = column.astype(str).astype(object).where(column.notna(), np.nan)
            columns[name] = column
        return pd.DataFrame(columns, index=range(len(table)))

    def target(self, column: pd.Series) -> np.ndarray:
        if self.layout["task"] == "regression":
            return numeric_column(column).to_numpy()
        self.labels[str(column.name)], codes = class_labels(column)
        return codes

    def fit(self, table: pd.DataFrame) -> "RecipeFit":
        free = [*self.layout["categorical"], *self.layout["other"]]
        self.numbered = {
            n for n in free if n in table and n not in self.layout["text"] and holds_numbers(table[n])
        }
        X = self.typed(table, [])
        y = np.column_stack([self.target(table[name]) for name in self.layout["targets"]])
        y = y[:, 0] if y.shape[1] == 1 else y
        weight = numeric_column(table[self.layout["weight"]]).to_numpy() if self.layout["weight"] else None
        if self.blocks:
            X, y, weight, *_ = self.blocks.fit_transform(X, y, weight)
        prepared = self.preparation.fit_transform(X)
        extra = {} if weight is None else {"sample_weight": weight}
        if isinstance(by_class := getattr(self.estimator, "class_weight", None), dict):
            labels = self.labels[self.layout["targets"][0]]
            self.estimator.class_weight = {code: by_class.get(label, 1) for code, label in enumerate(labels)}
        if y.ndim == 1:
            self.estimator.fit(prepared, y, **extra)
        else:
            self.estimator = fitted_together(self.estimator, bool(self.labels), prepared, y, extra)
        return self

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """The keys, then the targets or their classes' probabilities."""
        X = self.typed(table, self.layout["keys"])
        if self.blocks:
            X = self.blocks.transform(X)
        prepared = self.preparation.transform(X)
        predicted = self.estimator.predict(prepared)
        if self.blocks:
            predicted = self.blocks.inverse_transform(X, predicted)
        columns = {name: table[name].to_numpy() for name in self.layout["keys"]}
        for name, values in zip(self.layout["targets"], predicted.reshape(len(X), -1).T, strict=True):
            columns[name] = self.labels[name][values.astype(int)] if self.labels else values
            if self.layout["proba"]:
                shares = self.estimator.predict_proba(prepared).T
                for code, share in zip(self.estimator.classes_, shares, strict=True):
                    columns[f"{name}_{self.labels[name][code]}"] = share
        return pd.DataFrame(columns)
