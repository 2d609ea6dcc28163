"""Turns a table into a task in DARE-Bench's layout."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evaluation.suites.dare_folder import QUESTIONS, TIME_SERIES, is_folder_name, read_questions
from evaluation.tables import ID
from profilers.errors import InputError
from skills_kb.files import write_json, write_text

FEWEST_ROWS = 10
MOST_CATEGORIES = 50
OUTPUT = "Write `prediction.csv` with {keys} and the predicted {targets}, one line for each row of `{test}`."


@dataclass(frozen=True)
class Design:
    """`task` is classification, regression or forecasting. With `time`, the latest rows are held out."""

    name: str
    targets: Sequence[str]
    task: str
    time: str | None = None
    entities: Sequence[str] = ()
    test_size: float = 0.2
    seed: int = 0
    description: str = ""


def make_task(frame: pd.DataFrame, design: Design, root: Path, times: pd.Series | None = None) -> list[str]:
    """Add a task to the suite in `root`, and return its variants. `times` is the parsed time column."""
    entries = read_questions(root) if (root / QUESTIONS).exists() else []
    _check(frame, design)
    if any(entry["file_path"] == design.name for entry in entries):
        raise InputError(f"{root} already has a task named {design.name}; choose another --name.")
    train, test = _split(frame, design, times)
    folder = root / "databases" / design.name
    shutil.rmtree(folder, ignore_errors=True)  # what an interrupted call left, since it is not listed
    build = _forecasting if design.task == "forecasting" else _tabular
    files, questions, spec = build(train, test, design)
    problem = TIME_SERIES if design.task == "forecasting" else design.task
    entry: dict[str, Any] = {"file_path": design.name, "task": problem}
    for version, (question, *needed) in questions.items():
        entry[f"question_{version}"] = question
        entry[f"needed_files_{version}"] = spec[f"needed_files_{version}"] = [*needed, "metadata.txt"]
    for name, table in files.items():
        write_text(folder / name, table.to_csv(index=False))
    columns = "".join(f"{name}: [no description]\n" for name in frame)
    write_text(folder / "source" / "metadata.txt", design.description or f"{design.name}\n\n{columns}")
    spec |= {"target": list(design.targets), "problem_type": problem, "save_file_type": "csv"}
    write_json(folder / "verify" / "all_metadata.json", {"question": spec})
    write_json(root / QUESTIONS, [*entries, entry])
    variants = {"v1": "xf", "v2": "cf"} if design.task == "forecasting" else {"v1": "if", "v2": "mm"}
    return [variants[version] for version in sorted(questions)]


def _check(frame: pd.DataFrame, design: Design) -> None:
    if not is_folder_name(design.name) or "," in design.name:
        raise InputError(f"{design.name!r} cannot name a task: use a folder name without commas.")
    named = [*design.targets, *design.entities, *filter(None, [design.time])]
    if missing := [name for name in named if name not in frame]:
        raise InputError(f"the table has no column {missing[0]!r}; it has {', '.join(frame)}.")
    if len(set(named)) < len(named):
        raise InputError("a column can be named only once among --target, --time and --entity.")
    if ID in frame:
        raise InputError(f"the benchmark numbers rows in a column {ID}; rename yours, or use --drop {ID}.")
    if len(frame.columns) == len(design.targets):
        raise InputError("the table has no column to predict from.")
    if design.task == "forecasting" and design.time is None:
        raise InputError("a forecasting task needs --time COL.")
    if design.task != "forecasting" and design.entities:
        raise InputError("--entity is for forecasting tasks.")
    if not 0 < design.test_size < 1:
        raise InputError("--test-size is a fraction between 0 and 1.")
    if design.task != "classification":
        for name in design.targets:
            if pd.to_numeric(frame[name], errors="coerce").count() < frame[name].count():
                raise InputError(f"the target {name!r} is not all plain numbers, which {design.task} needs.")


def _split(frame: pd.DataFrame, design: Design, times: pd.Series | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    usable = frame[list(design.targets)].notna().all(axis=1)
    if times is not None:
        usable &= times.notna()
    rows = np.flatnonzero(usable)
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"a task needs {FEWEST_ROWS} rows with a target and any time; there are {len(rows)}."
        )
    count = int(np.clip(round(len(rows) * design.test_size), 2, len(rows) - 2))
    if times is None:
        rows = np.random.default_rng(design.seed).permutation(rows)
        return frame.iloc[np.sort(rows[count:])], frame.iloc[rows[:count]]
    ordered = times.iloc[rows].set_axis(rows).sort_values(kind="stable")
    later = (ordered >= ordered.iloc[-count]).to_numpy()  # a timestamp is never on both sides
    if later.all():
        raise InputError(f"{design.time!r} has too few distinct times to hold out the latest ones.")
    return frame.iloc[ordered.index[~later]], frame.iloc[ordered.index[later]]


# The tables by path; per version, the question and its two files; the scorer's metadata.
Parts = tuple[dict[str, pd.DataFrame], dict[str, tuple[str, str, str]], dict[str, Any]]


def _tabular(train: pd.DataFrame, test: pd.DataFrame, design: Design) -> Parts:
    targets, test = list(design.targets), _numbered(test)
    files = {
        "source/train_v2.csv": train,
        "source/val_v2.csv": test.drop(columns=targets),
        "verify/ground_truth.csv": test[[ID, *targets]],
    }
    modelling = f"{_opening('train_v2.csv')} Train a {design.task} model that predicts {_ticked(targets)}."
    questions = {"v2": (f"{modelling} {_output([ID], targets, 'val_v2.csv')}", "train_v2.csv", "val_v2.csv")}
    whole = pd.concat([train, test])
    kinds = {}
    for name in train.columns.drop(targets):
        if train[name].count() and pd.to_numeric(whole[name], errors="coerce").count() == whole[name].count():
            kinds[name] = "numerical"
        elif 1 < train[name].nunique() <= MOST_CATEGORIES:
            kinds[name] = "categorical"
    # A tree cannot fit several targets of mixed types, and nothing is gained by prescribing a failure.
    if not kinds or (len(targets) > 1 and design.task == "classification"):
        return files, questions, {}
    model = "DecisionTreeClassifier" if design.task == "classification" else "Ridge"
    steps = [_opening("train_v1.csv"), f"Your task is {design.task}: predict {_ticked(targets)}."]
    steps.append(f"Select only these features, in this order: {_ticked(list(kinds))}.")
    for kind, word in (("numerical", "numeric"), ("categorical", "categorical")):
        if names := [name for name in kinds if kinds[name] == kind]:
            steps.append(f"Treat {_ticked(names)} as {word} features.")
    steps += [
        "Impute numeric features with the median and categorical features with the most frequent value.",
        "Apply a standard scaler to the numeric features, and one-hot encode the categorical features with "
        "handle_unknown set to ignore and sparse_output set to False.",
        f"Train a single {model} model from scikit-learn with random_state={design.seed}.",
        _output([ID], targets, "val_v1.csv"),
    ]
    files["source/train_v1.csv"] = files["source/train_v1_no_err.csv"] = _numbered(train)
    files["source/val_v1.csv"] = files["source/val_v2.csv"]
    questions["v1"] = (" ".join(steps), "train_v1.csv", "val_v1.csv")
    spec = {"selected_features": list(kinds), "column_type_inference": kinds, "imputer_type": "median"}
    return files, questions, spec | {"model_type": model, "random_state": design.seed}


def _forecasting(train: pd.DataFrame, test: pd.DataFrame, design: Design) -> Parts:
    targets, keys, test = list(design.targets), [str(design.time), *design.entities], _numbered(test)
    files = {
        "source/train.csv": train,
        "source/val_v1.csv": test.drop(columns=targets),
        "verify/ground_truth_v1.csv": test[[ID, *targets]],
    }
    ask = f"{_opening('train.csv')} It is a time series: forecast {_ticked(targets)} at future time points."
    questions = {"v1": (f"{ask} {_output([ID], targets, 'val_v1.csv')}", "train.csv", "val_v1.csv")}
    if not test.duplicated(keys).any():  # repeated keys would multiply in the scorer's join
        files |= {"source/val_v2.csv": test[keys], "verify/ground_truth_v2.csv": test[[*keys, *targets]]}
        questions["v2"] = (f"{ask} {_output(keys, targets, 'val_v2.csv')}", "train.csv", "val_v2.csv")
    return files, questions, {"time_column": design.time}


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(**{ID: range(1, len(frame) + 1)})[[ID, *frame.columns]]


def _ticked(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _opening(train: str) -> str:
    return f"The training data is in `{train}`, and `metadata.txt` describes it."


def _output(keys: Sequence[str], targets: Sequence[str], test: str) -> str:
    return OUTPUT.format(keys=_ticked(keys), targets=_ticked(targets), test=test)
