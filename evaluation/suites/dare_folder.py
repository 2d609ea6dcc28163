"""The list of tasks in a folder of DARE-Bench's layout, which the suite reads and `make-task` extends."""

import json
from pathlib import Path
from typing import Any

from profilers.errors import InputError

QUESTIONS = "question_list.json"
TIME_SERIES = "time_series_analysis"
TASKS = ("classification", "regression", TIME_SERIES)


def read_questions(root: Path) -> list[dict[str, Any]]:
    path = root / QUESTIONS
    try:
        entries = json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(entries, list):
        raise InputError(f"{path} must hold an array of tasks.")
    seen = set()
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, dict) or entry.get("task") not in TASKS:
            raise InputError(
                f"entry {number} of {path} needs a `task`: classification, regression or {TIME_SERIES}."
            )
        name = entry.get("file_path")
        if not is_folder_name(name) or name in seen:
            raise InputError(
                f"entry {number} of {path} needs a `file_path` that is a folder name of its own."
            )
        seen.add(name)
    return entries


def is_folder_name(name: object) -> bool:
    return isinstance(name, str) and name not in ("", "..") and Path(name).name == name
