"""Scores a real task's prediction.csv against its truth."""

from __future__ import annotations

import json
import math
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evaluation.model import Score
from evaluation.suites.real_folder import RealTask, read_text
from evaluation.suites.real_metrics import CLASS_METRICS, PROBABILITY_METRICS, error
from profilers.errors import InputError

# How far from 1 a row's probabilities may sum, so that rounding them is no fault.
ROUNDING = 0.02


def score_output(task: RealTask, output: Path) -> Score:
    """The score is the share of the naive error that was removed. The errors themselves are its facts."""
    metric = task.brief["metric"]
    try:
        answers = Answers(task)
    except InputError as fault:  # the task's, and so the same for every solver
        return Score(None, False, f"the task cannot be scored: {fault}")
    naive = error(metric, answers.truth, answers.naive, answers.weights)
    facts = {"metric": metric, "test_error": None, "naive_error": naive, **own_estimate(output)}
    try:
        found = error(metric, answers.truth, answers.read(output / "prediction.csv"), answers.weights)
        if not math.isfinite(found):
            raise InputError("unusable values: the error is too large to compute")
    except InputError as fault:
        return Score(0.0, False, str(fault), facts)
    value = max(0.0, 1 - found / naive) if naive else float(found == 0)
    return Score(value, facts=facts | {"test_error": found})


def own_estimate(output: Path) -> dict[str, Any]:
    """What PRISM expected its error to be, and how it validated. Other solvers leave no run.json."""
    try:
        (target,) = json.loads((output / "run.json").read_bytes())["targets"]
        score = target["score"]
        if score is not None:
            score = 1 - float(score) if target["higher_is_better"] else float(score)
        return {"estimate": score, "estimate_metric": target["metric"], "validation": target["validation"]}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


class Answers:
    """A task's `truth`, and the `naive` prediction of it that uses no feature, in the same order."""

    def __init__(self, task: RealTask) -> None:
        brief = task.brief
        self.key, self.target, self.metric = brief["id_column"], brief["target"], brief["metric"]
        truth = read_text(task.truth, [self.key, self.target])
        self.ids = truth[self.key]
        self.weights: np.ndarray | None = None
        forecast = brief["forecast"]
        keys = [forecast["time_column"], *forecast["entity_columns"]] if forecast else []
        train = read_text(task.files[brief["train"]], [*keys, self.target])
        if self.metric in CLASS_METRICS:
            self._classes(plain(train[self.target]), plain(truth[self.target]))
            return
        self.truth = pd.to_numeric(truth[self.target]).to_numpy(float)
        known = pd.to_numeric(train[self.target], errors="coerce").astype(float)
        known = known.where(np.isfinite(known))
        if not known.count():
            raise InputError(f"{brief['train']} has no number in {self.target!r}")
        self.naive = np.full(len(truth), self._centre(known))
        if forecast:
            asked = read_text(task.files[brief["test"]], list(dict.fromkeys([self.key, *keys])))
            self._series(train, known, asked.set_index(self.key, drop=False).loc[self.ids], forecast)

    def _classes(self, known: pd.Series, truth: pd.Series) -> None:
        shares = known[known != ""].value_counts(normalize=True)
        if shares.empty:
            raise InputError(f"the training table has no label in {self.target!r}")
        self.trained = in_order(list(shares.index))
        self.classes = pd.Index([*self.trained, *sorted(set(truth) - set(self.trained))])
        self.truth = self.classes.get_indexer(truth)
        chances = np.tile(shares.reindex(self.classes, fill_value=0), (len(truth), 1))
        self.naive = chances if self.metric in PROBABILITY_METRICS else chances.argmax(axis=1)

    def _centre(self, values: pd.Series) -> float:
        if self.metric == "rmsle":
            return float(np.expm1(np.log1p(values.clip(lower=0)).mean()))
        return float(values.median() if self.metric in ("mae", "mase") else values.mean())

    def _series(
        self, train: pd.DataFrame, known: pd.Series, asked: pd.DataFrame, forecast: dict[str, Any]
    ) -> None:
        entities = forecast["entity_columns"]
        both = pd.concat([train, asked], ignore_index=True)
        codes = both.groupby(entities).ngroup() if entities else pd.Series(0, both.index)
        past, future = codes.iloc[: len(train)], codes.iloc[len(train) :]
        known = known.iloc[time_order(train[forecast["time_column"]])]
        centres = future.map(known.groupby(past).agg(self._centre))
        self.naive = np.where(centres.isna(), self.naive, centres)
        if self.metric != "mase":
            return
        scales = future.map(known.groupby(past).diff(forecast["season"]).abs().groupby(past).mean())
        # A series that is new, shorter than a season or never changed has no scale, and is left out.
        if not (scaled := scales > 0).any():
            raise InputError("MASE needs a series that changes from one season to the next in training")
        rows = future.map(future.value_counts())
        self.weights = (1 / (scales * rows * future[scaled].nunique())).where(scaled, 0).to_numpy()

    def read(self, path: Path) -> np.ndarray:
        """A solver's predictions in the order of the truth. InputError says what is wrong with them."""
        if not path.is_file():
            raise InputError("no prediction.csv")
        table = self._joined(read_text(path))
        if self.metric in PROBABILITY_METRICS:
            return self._probabilities(table)
        if self.target not in table:
            raise InputError(f"target column missing: {self.target}")
        if self.metric not in CLASS_METRICS:
            return numbers(table[self.target])
        codes = self.classes.get_indexer(plain(table[self.target]))
        if (codes < 0).any():
            raise InputError(f"unusable values: {table[self.target][codes < 0].iloc[0]!r} is not a class")
        return codes

    def _joined(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.key not in table:
            raise InputError(f"key column missing: {self.key}")
        given, wanted = table[self.key], self.ids
        if not given.isin(wanted).all():
            given, wanted = plain(given), plain(wanted)
        if not given.is_unique or len(given) != len(wanted) or not given.isin(wanted).all():
            raise InputError(f"keys do not match: each of the {len(wanted)} test ids is needed exactly once")
        return table.iloc[pd.Index(given).get_indexer(wanted)]

    def _probabilities(self, table: pd.DataFrame) -> np.ndarray:
        prefix = f"{self.target}_"
        columns = {
            self.classes.get_loc(label): name
            for name in table.columns.drop(self.key)
            if name.startswith(prefix) and (label := _plain(name.removeprefix(prefix))) in self.classes
        }
        chances = np.zeros((len(table), len(self.classes)))
        if columns:
            for code, name in columns.items():
                chances[:, code] = numbers(table[name])
        elif len(self.trained) == 2 and self.target in table:
            chances[:, 1] = numbers(table[self.target])
            chances[:, 0] = 1 - chances[:, 1]
        else:
            raise InputError(f"probabilities missing: {self.metric} needs a column {prefix}CLASS for each")
        totals = chances.sum(axis=1, keepdims=True)
        if chances.min() < -1e-6 or np.abs(totals - 1).max() > ROUNDING:
            raise InputError("unusable values: each row's probabilities must be from 0 to 1, and sum to 1")
        # Dividing could reorder rows whose chances are close, and AUC depends on nothing but their order.
        return chances if self.metric == "roc_auc" else chances / totals


def numbers(cells: pd.Series) -> np.ndarray:
    values = pd.to_numeric(cells, errors="coerce").to_numpy(float)
    if not np.isfinite(values).all():
        raise InputError(f"unusable values: {cells.name} has cells that are blank or not finite numbers")
    return values


def plain(cells: pd.Series) -> pd.Series:
    """One spelling for each value, so that 1 is 1.0 and TRUE is True, whichever library wrote them."""
    return cells.map({cell: _plain(cell) for cell in cells.unique()})


def _plain(cell: str) -> str:
    cell = cell.strip()
    try:
        return str(Decimal(cell).normalize())
    except ArithmeticError:
        return cell.lower() if cell.lower() in ("true", "false") else cell


def in_order(labels: list[str]) -> list[str]:
    try:
        return sorted(labels, key=float)
    except ValueError:
        return sorted(labels)


def time_order(times: pd.Series) -> np.ndarray:
    """Numbers and ISO dates are sorted. Other spellings are ambiguous, so their rows keep their order."""
    parsed = pd.to_numeric(times, errors="coerce")
    if parsed.isna().any():
        parsed = pd.to_datetime(times, errors="coerce", format="ISO8601", utc=True)
    return np.arange(len(times)) if parsed.isna().any() else parsed.argsort(kind="stable").to_numpy()
