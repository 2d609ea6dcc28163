"""The steps that run a pipeline's blocks, one class for each stage. Trials and `pipeline.py` share them."""

from collections.abc import Callable
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Training(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    weight: np.ndarray | None
    units: np.ndarray | None = None  # Inner splits keep equal ones together.


def take(data: Training, rows: np.ndarray) -> Training:
    """The training rows at these positions."""
    X, *arrays = data
    taken: list[Any] = [X.iloc[rows].reset_index(drop=True), *(a if a is None else a[rows] for a in arrays)]
    return Training(*taken)


class Step:
    def __init__(self, build: Callable[[dict[str, Any]], Any], params: dict[str, Any] | None = None) -> None:
        self.build, self.params = build, params or {}

    def new_block(self, data: Training, ctx: dict[str, Any]) -> Any:
        roles: dict[str, list[str]] = {"numeric": [], "dates": [], "text": [], "categorical": []}
        for name, dtype in data.X.dtypes.items():
            strings = "text" if name in ctx["text"] else "categorical"
            roles[{"f": "numeric", "M": "dates"}.get(dtype.kind, strings)].append(name)
        return self.build(ctx | roles | {"rows": len(data.X), "units": data.units, "params": {**self.params}})


def plain_frame(frame: pd.DataFrame, kinds: dict[str, str] | None = None) -> pd.DataFrame:
    """Columns as finite floats ("f"), timestamps ("M") or strings ("O"): the types that blocks see."""
    frame = frame.rename(columns=str).reset_index(drop=True)
    kinds = kinds or {name: dtype.kind for name, dtype in frame.dtypes.items()}
    floats = frame.select_dtypes("float64")  # Taken at once, since a column at a time is slow for few rows.
    ready, columns = dict(zip(floats, floats.to_numpy("float64", na_value=np.nan).T, strict=True)), {}
    for name, kind in kinds.items():
        if kind in "biuf":
            values = ready[name] if name in ready else frame[name].to_numpy("float64", na_value=np.nan)
            columns[name] = np.where(wild, np.nan, values) if (wild := np.isinf(values)).any() else values
        elif kind == "M":
            columns[name] = pd.to_datetime(frame[name])
        else:
            codes, names = pd.factorize(frame[name])
            columns[name] = pd.Series(np.array([*map(str, names), np.nan], dtype=object)[codes], dtype=object)
    return pd.DataFrame(columns, index=frame.index)


class Resampler(Step):
    """A block that drops, adds or weighs training rows."""

    def fit_transform(self, data: Training, ctx: dict[str, Any]) -> Training:
        weight = np.ones(len(data.y)) if data.weight is None else data.weight
        X, y, weight = self.new_block(data, ctx).fit_resample(data.X.copy(), data.y.copy(), weight.copy())
        X = plain_frame(X, {name: dtype.kind for name, dtype in data.X.dtypes.items()})
        y, weight = np.asarray(y, dtype=data.y.dtype), np.asarray(weight, dtype="float64")
        if data.units is not None:
            # Rows are known again by their cells. A made-up row is never held out.
            old, new = (pd.util.hash_pandas_object(rows, index=False) for rows in (data.X, X))
            units = pd.Series(data.units).groupby(old.to_numpy()).min()
            data = data._replace(units=new.map(units).fillna(-1).to_numpy("int64"))
        return data._replace(X=X, y=y, weight=None if np.all(weight == 1) else weight)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X


class Features(Step):
    """A block that cleans columns or makes new ones."""

    def fit_transform(self, data: Training, ctx: dict[str, Any]) -> Training:
        self.block = self.new_block(data, ctx)
        X = plain_frame(self.block.fit_transform(data.X.copy(), data.y.copy()))
        self.kinds = {name: dtype.kind for name, dtype in X.dtypes.items()}
        return data._replace(X=X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return plain_frame(self.block.transform(X.copy()), self.kinds)


def weight_argument(model: Any, weight: np.ndarray) -> dict[str, np.ndarray]:
    """The keyword that gives row weights to a model, or to a scikit-learn Pipeline's, if it takes any."""
    prefix = ""
    while hasattr(model, "named_steps"):
        model, prefix = model.steps[-1][1], f"{prefix}{model.steps[-1][0]}__"
    return {f"{prefix}sample_weight": weight} if "sample_weight" in signature(model.fit).parameters else {}


class Model(Step):
    def fit(self, data: Training, ctx: dict[str, Any]) -> None:
        names = [n for n, dtype in data.X.dtypes.items() if dtype.kind == "O" and n not in ctx["text"]]
        self.categories = {n: pd.Index(sorted(data.X[n].dropna().unique()), dtype=object) for n in names}
        data = data._replace(X=self.encoded(data.X))
        self.block = self.new_block(data, ctx)
        if data.weight is None:
            self.block.fit(data.X, data.y.copy())
        else:
            self.block.fit(data.X, data.y.copy(), **weight_argument(self.block, data.weight.copy()))

    def encoded(self, X: pd.DataFrame) -> pd.DataFrame:
        """Categories are those seen at fit, so a new one is missing. Dates become days since 1970."""
        table = X.copy()
        for name, column in X.select_dtypes(exclude="float").items():
            if (known := self.categories.get(name)) is not None:
                table[name] = pd.Categorical.from_codes(known.get_indexer(column), categories=known)
            if column.dtype.kind == "M":
                if self.params.get("forecaster"):
                    continue  # It needs the timestamps themselves.
                table[name] = (column - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
        return table


class Regressor(Model):
    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return np.ravel(self.block.predict(self.encoded(X))).astype("float64")


class Classifier(Model):
    def fit(self, data: Training, ctx: dict[str, Any]) -> None:
        # The rows may lack a rare class, so the block sees 0..k-1 for the classes that are present.
        self.classes, (self.present, y) = ctx["n_classes"], np.unique(data.y, return_inverse=True)
        if len(self.present) > 1:
            super().fit(data._replace(y=y), {**ctx, "n_classes": len(self.present)})

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        found = self.block.predict_proba(self.encoded(X)) if len(self.present) > 1 else [[1.0]]
        found, proba = np.asarray(found, dtype="float64").clip(1e-12), np.zeros((len(X), self.classes))
        proba[:, self.present] = found / found.sum(axis=1, keepdims=True)
        return proba


class TransformedTarget(Step):
    """A block that changes the target for a model, and changes the model's predictions back."""

    def __init__(self, model: Any, build: Callable[..., Any], params: dict[str, Any] | None = None) -> None:
        super().__init__(build, params)
        self.model = model

    def fit(self, data: Training, ctx: dict[str, Any]) -> None:
        self.block = self.new_block(data, ctx)
        y = self.block.fit_transform(data.X.copy(), data.y.copy())
        self.model.fit(data._replace(y=np.asarray(y, dtype="float64")), ctx)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.block.inverse_transform(X.copy(), self.model.predict(X)), dtype="float64")


class Chain:
    """Steps that prepare the table, and then a model."""

    def __init__(self, *steps: Any) -> None:
        *self.steps, self.model = steps

    def fit(self, data: Training, ctx: dict[str, Any]) -> None:
        for step in self.steps:
            data = step.fit_transform(data, ctx)
        self.model.fit(data, ctx)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        for step in self.steps:
            X = step.transform(X)
        return self.model.predict(X)
