"""What a DARE-Bench question asks for, read from its words and the headers of its files."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from evaluation import tables
from evaluation.solvers import SolverError

PRESCRIBED = re.compile(r"\bimput|\bscaler\b|one.?hot|scikit.learn|sklearn|random.state", re.I)
FORECAST = re.compile(r"\bforecast|\btime.series\b|\bfuture (time|date|period)", re.I)
# An estimator's name settles the task, whatever the prose calls it.
CLASSIFIER = re.compile(r"\w+Classifier\b|Logistic ?Regression|\w+NB\b|SVC\b")
REGRESSOR = re.compile(r"\w+Regressor\b|Linear ?Regression|\b(Ridge|Lasso|ElasticNet)\b|SVR\b")
INTERVAL = re.compile(
    r"\b(?:interval|frequency|rule|resampl\w+)\b[^.]*?"
    r"(?:['\"`‘“](\d*\.?\d*\s?[A-Za-z]+(?:-[A-Za-z]{3})?)['\"`’”]|\b(\d+[A-Za-z]{1,3})\b)",
    re.I,
)
ADVERBS = {
    "hourly": "1h",
    "daily": "1D",
    "weekly": "1W",
    "monthly": "1MS",
    "quarterly": "1QS",
    "yearly": "1YS",
}
AGGREGATION = re.compile(
    r"\b(mean|average|sum|count|median|min|max|first|last|std|nunique|size)(?:imum)?\b", re.I
)


@dataclass(frozen=True)
class Request:
    """`task` is classification, regression or forecasting; `id` is None where the test file holds only keys.

    `prescribed` says that the question dictates the model. `resample` is RULE:AGGREGATION.
    """

    train: Path
    test: Path
    description: Path | None
    targets: list[str]
    id: str | None
    task: str
    prescribed: bool
    resample: str | None
    metric: str


def read_question(question: str, files: Mapping[str, Path]) -> Request:
    train, test = _tables(question, files)
    known = tables.read_columns(test)
    columns = tables.read_columns(train)
    # A column may be called anything, `forecast` included, so names are no evidence about the task.
    prose = question
    for name in {*columns, *files}:
        prose = prose.replace(f"`{name}`", "it")
    has_id = tables.ID in known
    prescribed = has_id and bool(PRESCRIBED.search(prose))
    forecast = not has_id or (not prescribed and FORECAST.search(prose))
    task = "forecasting" if forecast else _tabular_task(prose)
    withheld = [name for name in columns if name not in known and name != tables.ID]
    return Request(
        train=train,
        test=test,
        description=next((path for path in files.values() if path.suffix in (".txt", ".md")), None),
        targets=_targets(question, withheld, prescribed),
        id=tables.ID if has_id else None,
        task=task,
        prescribed=prescribed,
        resample=_resampling(prose) if task == "forecasting" else None,
        metric="macro_f1" if task == "classification" else "r2",
    )


def _tables(question: str, files: Mapping[str, Path]) -> tuple[Path, Path]:
    names = [name for name, path in files.items() if path.suffix in tables.SUFFIXES]
    if len(names) != 2:
        raise SolverError(f"expected a training and a test table, and got {', '.join(names) or 'neither'}")
    names.sort(key=lambda name: ("train" not in name.lower(), name not in question, question.find(name)))
    return files[names[0]], files[names[1]]


def _targets(question: str, withheld: list[str], prescribed: bool) -> list[str]:
    """Targets are among the columns that the test file lacks, and are usually named in backticks."""
    if not withheld:
        raise SolverError("the test file has every column of the training file, so none is a target")
    if not prescribed:  # Instructions may describe a target without naming it, and withhold nothing else.
        for pattern in ("`{}`", r"(?<!\w){}(?!\w)"):
            if named := [name for name in withheld if re.search(pattern.format(re.escape(name)), question)]:
                return named
        return withheld
    # Fitting several targets together depends on their order, which is that of the question where it says.
    if all(f"`{name}`" in question for name in withheld):
        return sorted(withheld, key=lambda name: question.index(f"`{name}`"))
    return withheld


def _tabular_task(prose: str) -> str:
    trained = prose[max(0, prose.lower().rfind("train a")) :]
    for text in (trained, prose):
        if CLASSIFIER.search(text):
            return "classification"
        if REGRESSOR.search(text):
            return "regression"
    word = re.search(r"classif|logistic|regress", prose, re.I)
    if word is None:
        raise SolverError("the question asks for neither classification, regression nor a forecast")
    return "regression" if word[0].lower() == "regress" else "classification"


def _resampling(prose: str) -> str | None:
    order = re.search(r"(?<!non-)(?<!not )\bresampl(?:e|ing)\b", prose, re.I)
    if order is None:
        return None
    text = prose[order.start() :]
    interval = INTERVAL.search(text)
    adverb = re.search("|".join(ADVERBS), text, re.I)
    rule = (interval[1] or interval[2]) if interval else adverb and ADVERBS[adverb[0].lower()]
    if not rule:
        return None
    # An interval such as '15 min' must not be taken for the aggregation.
    text = text.replace(rule, "", 1)
    lead = re.search(r"aggregat|method", text, re.I)
    method = AGGREGATION.search(text, lead.start() if lead else 0) or AGGREGATION.search(text)
    how = method[1].lower().replace("average", "mean").replace("size", "count") if method else "mean"
    return f"{rule.replace(' ', '')}:{how}"
