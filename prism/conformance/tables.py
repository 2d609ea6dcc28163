"""The awkward small tables that every block must survive. This code runs in the sandbox."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from prism.runtime.steps import plain_frame

NUMBERS = ["amount", "count", 'odd "name": {1}', "all missing", "constant"]
LABELS = ["colour", "code", "no label"]
CHALLENGE_COLUMNS = {
    **dict.fromkeys(("categoricals", "rare-categories", "messy-categories"), LABELS),
    **dict.fromkeys(("high-cardinality", "structured-strings", "groups"), ("code",)),
    **dict.fromkeys(("missing-values", "informative-missingness"), ("amount", "colour", "all missing")),
    **dict.fromkeys(("skewed-features", "feature-outliers", "sparse-features"), NUMBERS[:2]),
    **dict.fromkeys(("sentinel-values", "correlated-features", "coordinates"), NUMBERS[:2]),
    **dict.fromkeys(("coded-categories", "suspected-leak", "train-test-shift", "known-future"), ("count",)),
    "text-columns": ("review",),
    **dict.fromkeys(("dates", "later-rows"), ("when",)),
}
SMALL_EFFORT = 0.1


class Case(NamedTuple):
    title: str
    X: pd.DataFrame
    y: np.ndarray
    weight: np.ndarray | None
    future: pd.DataFrame
    ctx: dict[str, Any]


def case_context(task: str, metric: str, X: pd.DataFrame, y: np.ndarray, **given: Any) -> dict[str, Any]:
    text = [name for name in given.pop("text", ()) if name in X]
    series = task == "forecasting"
    return {
        "task": task,
        "metric": metric,
        "target": "target",
        "n_classes": int(y.max()) + 1 if task == "classification" else 0,
        "numeric": [name for name in X if X[name].dtype.kind == "f"],
        "categorical": [name for name in X if X[name].dtype.kind == "O" and name not in text],
        "text": text,
        "dates": [name for name in X if X[name].dtype.kind == "M"],
        "rows": len(X),
        "challenges": {},
        "group": None,
        "time": "time" if series else None,
        "entities": ["series"] if series and "series" in X else [],
        "clock": {"time": 1.0} if series else {},
        "series": None,
        "seed": 0,
        "threads": 1,
        "effort": 1.0,
        **given,
    }


def mixed_frame(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """Every role, with holes. The last rows hold values that the earlier ones do not."""
    words = ["good", "bad", "late delivery", "très cher", "ok", "broken box", "5 stars"]
    frame = pd.DataFrame(
        {
            "amount": rng.lognormal(2, 1, rows) - 5,
            "count": rng.poisson(1.5, rows),
            'odd "name": {1}': rng.normal(size=rows),
            "all missing": np.nan,
            "constant": 1.0,
            "colour": rng.choice(["red", "green", "dark blue"], rows),
            "code": [f"A-{number}" for number in rng.integers(0, rows // 2, rows)],
            "no label": pd.Series([None] * rows, dtype=object),
            "review": [" ".join(rng.choice(words, rng.integers(0, 7))) for _ in range(rows)],
            "when": pd.Timestamp("2021-03-01") + pd.to_timedelta(rng.integers(0, 9000, rows), unit="h"),
        }
    )
    for name in ("amount", "colour", "review", "when"):
        frame[name] = frame[name].mask(rng.random(rows) < 0.12)
    frame.loc[rows - 1, ["amount", "all missing", "colour", "code"]] = [1e4, 2.0, "never seen", "Z/9.5 kg"]
    frame.loc[rows - 2, [name for name in frame if name != "constant"]] = None
    return plain_frame(frame)


def series_frame(rng: np.random.Generator, lengths: list[int]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The past, with a gap, and four steps to come. A series of length 0 is new in the future."""
    rows = [
        (pd.Timestamp("2022-01-01") + pd.Timedelta(days=day), f"shop {number}", day >= 0)
        for day in range(-max(lengths), 4)
        for number, length in enumerate(lengths)
        if -length <= day != -9
    ]
    frame = pd.DataFrame(rows, columns=["time", "series", "future"])
    if len(lengths) == 1:
        del frame["series"]
    else:
        frame["count"] = np.where(rng.random(len(frame)) < 0.1, np.nan, rng.poisson(1.5, len(frame)))
    ahead = frame.pop("future")
    return plain_frame(frame[~ahead]), plain_frame(frame[ahead])


def small_case(
    title: str, task: str, skill: dict[str, Any], X: pd.DataFrame, y: np.ndarray, future: pd.DataFrame
) -> Case:
    metrics = (
        ["macro_f1", "log_loss", "accuracy", "balanced_accuracy", "roc_auc"]
        if task == "classification"
        else ["r2", "rmse", "mae", "rmsle"]
    )
    metric = next((name for name in metrics if name in skill["metrics"]), metrics[0])
    # The columns named need not all be there: an earlier block may have dropped them.
    challenges = {tag: list(CHALLENGE_COLUMNS.get(tag, ())) for tag in skill["challenges"]}
    ctx = case_context(task, metric, X, y, text=["review"], challenges=challenges, effort=SMALL_EFFORT)
    if "groups" in challenges and "code" in X:
        ctx["group"] = "code"
    if "later-rows" in challenges and task != "forecasting":
        ctx["clock"] = {name: 1.0 for name in ("when", "count") if name in X}
    if task == "forecasting":
        count = X["series"].nunique() if "series" in X else 1
        ctx["series"] = {
            "step_days": 1.0,
            "periods": [7.0, 365.25],
            "horizon": 4,
            "count": count,
            "events": False,
        }
    weight = 1.0 + np.arange(len(y)) % 2 if len(y) > 20 else None
    y = np.abs(y) if metric == "rmsle" else y
    return Case(f"{title} ({task})", X, y, weight, future.reset_index(drop=True), ctx)


def awkward_cases(skill: dict[str, Any]) -> Iterator[Case]:
    """Every task of the skill gets a full table; the tasks take turns at the tables that lack a role."""
    rng = np.random.default_rng(0)
    fewest = min(max(10, skill["min_rows"] // 2), 150)
    rows = max(60, fewest)
    frame = mixed_frame(rng, rows + 8)
    X, future = frame[:rows], frame[rows:]
    signal = (X['odd "name": {1}'] + rng.normal(size=rows)).to_numpy()
    tasks = [task for task in skill["tasks"] if task != "forecasting"]
    for task in tasks:
        if task == "classification":
            title, y = "all roles, holes, unseen values and a class of one row", (signal > 0.4).astype(int)
            y[3] = 2
        else:
            title, y = (
                "all roles, holes, unseen values and zero or negative targets",
                np.round(np.exp(signal) - 1),
            )
        yield small_case(title, task, skill, X, y, future)
    lacking = [("numeric", NUMBERS[1:2], fewest), ("categorical", LABELS[:2], max(24, fewest))]
    for turn, (role, names, size) in enumerate(lacking if tasks else []):
        task = tasks[turn % len(tasks)]
        y = (np.arange(size) % 3 == 0).astype(int) if task == "classification" else np.exp(signal[:size])
        yield small_case(
            f"{size} rows of {role} columns only", task, skill, X[names][:size], y, future[names]
        )
    if "forecasting" in skill["tasks"]:
        X, future = series_frame(rng, [max(40, fewest), 20, 2, 0])
        y = np.where(X["series"] == "shop 1", 0.0, np.round(rng.normal(3, 3, len(X))))
        yield small_case(
            "series with gaps, all zeros, two points or no past", "forecasting", skill, X, y, future
        )
        X, future = series_frame(rng, [fewest])
        yield small_case("one short series", "forecasting", skill, X, rng.normal(50, 5, len(X)), future)


def noise_case(skill: dict[str, Any]) -> Case:
    """Targets that no column explains, so whatever a block's output reveals of them has leaked."""
    rng, rows = np.random.default_rng(1), 240
    task = skill["tasks"][0]
    X = series_frame(rng, [rows // 2] * 2)[0] if task == "forecasting" else mixed_frame(rng, rows)
    y = rng.integers(0, 2, len(X)) if task == "classification" else rng.uniform(1, 2, len(X))
    return small_case("random targets", task, skill, X, y, X[:1])
