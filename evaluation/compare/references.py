"""Reference errors from a CSV file, named as FILE.csv, FILE.csv:SOLVER or FILE.csv:SOLVER@BUDGET."""

from __future__ import annotations

import csv
import math
import re
from collections import defaultdict
from pathlib import Path

from evaluation.model import Row
from profilers.errors import InputError

COLUMNS = ("task", "metric", "solver", "budget", "error")
NAME = re.compile(r"(?P<file>.*?\.csv)(?::(?P<solver>.+?)(?:@(?P<budget>\d+(?:\.\d*)?))?)?", re.I | re.S)


def is_reference(source: Path) -> bool:
    return not source.is_dir() and bool(_parts(source))


def reference_file(source: Path) -> Path:
    return Path(_parts(source)["file"])


def read_references(source: Path) -> dict[tuple[str, float], list[Row]]:
    """The rows of each chosen solver and budget, with the fields that a results folder would have."""
    named, path, found = _parts(source), reference_file(source), defaultdict(list)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file, restval="")
            if missing := [name for name in COLUMNS if name not in (reader.fieldnames or ())]:
                raise InputError(f"{path} has no column {missing[0]!r}; it needs {', '.join(COLUMNS)}.")
            for line in reader:
                where = f"line {reader.line_num} of {path}"
                found[line["solver"], _number(line, "budget", where)].append(_row(line, where))
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from None
    chosen = {
        (solver, budget): rows
        for (solver, budget), rows in found.items()
        if named["solver"] in (None, solver) and float(named["budget"] or budget) == budget
    }
    if not chosen:
        offered = ", ".join(f"{solver}@{budget:g}" for solver, budget in found) or "none"
        raise InputError(f"{source} names no reference errors; the file has {offered}.")
    return chosen


def _parts(source: Path) -> dict[str, str]:
    named = NAME.fullmatch(str(source))
    return named.groupdict() if named else {}


def _row(line: dict[str, str], where: str) -> Row:
    """A blank error is a failed run."""
    error, seconds = (_number(line, name, where) if line.get(name) else None for name in ("error", "seconds"))
    row = {"task": line["task"], "type": line.get("kind"), "metric": line["metric"]}
    return {**row, "test_error": error, "valid": error is not None, "seconds": seconds}


def _number(line: dict[str, str], name: str, where: str) -> float:
    try:
        value = float(line[name])
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError(f"{where} needs a number from 0 up as its {name}, not {line[name]!r}.")
    return value
