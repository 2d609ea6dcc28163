"""DSGym's analysis tasks, from a clone of its repository: data/task/ and data/data/."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from evaluation.attempt import ANSWER
from evaluation.model import Row, Score, Settings, Suite, Task
from evaluation.suites.dsgym_metrics import exact_match, list_match, same_text
from profilers.errors import InputError
from skills_kb.files import file_hash


@dataclass(frozen=True)
class TaskSet:
    """`guidance` says how to answer where a task does not; `data` serves the tasks that list no files."""

    title: str
    file: str
    metric: Callable[[str, str], bool]
    guidance: str = ""
    data: tuple[str, ...] = ()


DABSTEP_FILES = (
    "manual.md",
    "payments-readme.md",
    "payments.csv",
    "acquirer_countries.csv",
    "fees.json",
    "merchant_category_codes.csv",
    "merchant_data.json",
)
SETS = {
    "daeval": TaskSet(
        "DAEval",
        "daeval/daeval.json",
        list_match,
        "Give each item of the format once, as @name[value], with no quotes around the value.",
    ),
    "qrdata": TaskSet(
        "QRData",
        "QRData/qrdata.json",
        partial(exact_match, tolerance=0.03),
        "Answer with the number alone, or with the chosen option alone (its letter, if it has one).",
    ),
    "dabstep": TaskSet(
        "DABStep",
        "DABStep/dev.jsonl",
        same_text,
        "The question's terms are defined in manual.md and payments-readme.md: read both first.",
        tuple(f"/data/dabstep/{name}" for name in DABSTEP_FILES),
    ),
    "dsbio": TaskSet("DSBio", "dsbio/dsbio.json", partial(exact_match, tolerance=0.0)),
}
REFUSED = {
    "discovery": "DiscoveryBench is scored by an LLM judge, which this harness does not have",
    "scienceagent": "DSGym has neither a loader nor data for ScienceAgentBench",
    "dspredict": "DSPredict is scored by Kaggle and has no local labels; `prism run` takes its folders",
    "mlebench": "MLE-bench has a grader of its own; `prism run` takes its tabular folders",
}


def question_text(record: dict[str, Any], guidance: str) -> str:
    """Named fields only: other metadata, such as DSBio's `reference`, gives the answer away."""
    metadata = record.get("metadata") or {}
    parts = {
        "Context": record.get("context"),
        "Question": record["question"],
        "Constraints": metadata.get("constraints"),
        "Answer format": metadata.get("format") or record.get("guidelines") or record.get("answer_guideline"),
        "Note": guidance,
    }
    return "\n\n".join(f"{title}: {text}" for title, text in parts.items() if text)


class DSGym(Suite):
    types = tuple(tasks.title for tasks in SETS.values())

    def __init__(self, data: Path | None, settings: Settings) -> None:
        super().__init__(data, settings)
        found = [folder for folder in (data / "data", data) if (folder / "task").is_dir()] if data else []
        if not found:
            raise InputError("dsgym needs --data: a clone of DSGym, which has the folder data/task.")
        self.root = found[0].resolve()
        self.present = [name for name, tasks in SETS.items() if (self.root / "task" / tasks.file).is_file()]
        self.truths: dict[str, str] = {}

    @classmethod
    def default_solver(cls, settings: Settings) -> str:
        return "codeact"

    def tasks(self, subset: str) -> list[Task]:
        subset = subset.lower()
        for start, reason in REFUSED.items():
            if subset.startswith(start):
                raise InputError(f"the subset {subset!r} cannot be run: {reason}.")
        if subset not in (*SETS, "all"):
            raise InputError(f"unknown subset {subset!r}; the subsets are {', '.join(SETS)} and all.")
        return [task for name in (self.present if subset == "all" else [subset]) for task in self._read(name)]

    def _read(self, variant: str) -> list[Task]:
        path = self.root / "task" / SETS[variant].file
        try:
            raw = path.read_bytes()
            lines = filter(bytes.strip, raw.splitlines())
            records = list(map(json.loads, lines)) if path.suffix == ".jsonl" else json.loads(raw)
            tasks = [self._task(variant, position, record) for position, record in enumerate(records)]
            if len({task.name for task in tasks}) < len(tasks):
                raise ValueError("two tasks have the same id")
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{path} cannot be read as tasks: {type(error).__name__}: {error}.") from None
        return tasks

    def _task(self, variant: str, position: int, record: dict[str, Any]) -> Task:
        tasks = SETS[variant]
        number = int(record.get("task_id", (record.get("metadata") or {}).get("original_id", position)))
        name = f"{variant}-{number}"
        self.truths[name] = str(record["answer"])
        paths = [PurePosixPath(path).relative_to("/data") for path in record.get("data", tasks.data)]
        if any(".." in path.parts for path in paths):
            raise ValueError(f"a file of {name} lies outside /data")
        # Questions call files by their bare names.
        bare = len({path.name for path in paths}) == len(set(paths))
        files = {path.name if bare else str(path): self.root / "data" / path for path in paths}
        return Task(
            name, variant, tasks.title, f"{variant}/{name}", question_text(record, tasks.guidance), files
        )

    def score(self, task: Task, output: Path) -> Score:
        truth = self.truths[task.name]
        if not truth.strip():
            return Score(None, note="the task's answer is not published")
        if (output / ANSWER).is_file():
            answer = (output / ANSWER).read_bytes().decode(errors="replace")
            return Score(float(SETS[task.variant].metric(answer, truth)))
        absent = [name for name, path in task.files.items() if not path.is_file()]
        if absent and not self.settings.withhold_data:
            return Score(None, note=f"its data is missing: {', '.join(absent)}")
        return Score(0.0, False, "no answer")

    def digest(self) -> str:
        hashes = [file_hash(self.root / "task" / SETS[name].file) for name in self.present]
        return hashlib.sha256(" ".join(hashes).encode()).hexdigest()[:16]

    def secrets(self) -> list[Path]:
        return [self.root / "task"]

    def remarks(self, rows: Sequence[Row]) -> list[str]:
        if not self.settings.withhold_data:
            return []
        shortcuts = sorted((row["task"] for row in rows if row["score"] == 1), key=lambda n: (len(n), n))
        return [
            f"Answered without their data ({len(shortcuts)} of {len(rows)}): {','.join(shortcuts) or 'none'}"
        ]
