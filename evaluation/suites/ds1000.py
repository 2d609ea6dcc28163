"""DS-1000: complete a snippet, and pass the problem's tests and surface checks."""

from __future__ import annotations

import gzip
import hashlib
import json
import threading
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evaluation.attempt import ANSWER
from evaluation.model import Row, Score, Settings, Suite, Task
from prism.run.context import may_run_untrusted, not_isolated
from prism.sandbox import Job, Outcome, Sandbox, open_sandbox
from prism.sandbox.resources import cores
from profilers.errors import InputError
from skills_kb.files import file_hash

SECONDS = 120.0
# No submodule of scikit-learn, nor seaborn: an answer that forgets to import one fails upstream.
PRELOADS = {
    "Pandas": ("pandas",),
    "Numpy": ("pandas",),
    "Matplotlib": ("pandas", "scipy.stats", "matplotlib.pyplot", "matplotlib.backends.backend_agg"),
    "Tensorflow": ("tensorflow",),
    "Scipy": ("pandas", "scipy.stats"),
    "Sklearn": ("pandas", "scipy.stats", "sklearn"),
    "Pytorch": ("pandas", "torch"),
}
PINNED = {
    "numpy": "1.26.4",
    "pandas": "1.5.3",
    "scipy": "1.12.0",
    "scikit-learn": "1.4.0",
    "matplotlib": "3.8.4",
    "seaborn": "0.13.2",
    "statsmodels": "0.14.1",
    "xgboost": "2.0.3",
    "gensim": "4.3.2",
    "torch": "2.2.0",
    "tensorflow": "2.16.1",
}
# Folders beside the problems, for the few that download a table; each with the variable that names it.
CACHES = {"seaborn-data": "SEABORN_DATA", "scikit_learn_data": "SCIKIT_LEARN_DATA"}
CHECK = """
def main(problem):
    tests = {}
    exec(problem["tests"], tests)
    tests["test_execution"](problem["solution"])
    if "test_string(" in problem["tests"]:
        tests["test_string"](problem["solution"])
"""


@dataclass(frozen=True)
class Problem:
    library: str
    prompt: str
    reference: str
    tests: str


def extract_solution(answer: str) -> str:
    """The benchmark's own post-processing. Whitespace stays, since some answers are a function's body."""
    code = answer.partition("</code>")[0].replace("```python", "")
    return code.partition("```")[0].partition("\nEND SOLUTION")[0].replace("<code>", "")


def find_problems(data: Path | None) -> Path:
    if data is None:
        raise InputError("ds1000 needs --data: the folder that holds ds1000.jsonl.gz.")
    names = ("ds1000.jsonl.gz", "ds1000.jsonl", "data/ds1000.jsonl.gz")
    for path in (data, *(data / name for name in names)):
        if path.is_file():
            return path.resolve()
    raise InputError(f"{data} has no ds1000.jsonl.gz.")


def read_problems(path: Path) -> dict[str, Problem]:
    try:
        raw = path.read_bytes()
        lines = (gzip.decompress(raw) if path.suffix == ".gz" else raw).splitlines()
        return {
            str(int(record["metadata"]["problem_id"])): Problem(
                record["metadata"]["library"],
                record["prompt"],
                record["reference_code"],
                record["code_context"],
            )
            for record in map(json.loads, filter(bytes.strip, lines))
        }
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} does not hold DS-1000 problems: {type(error).__name__}: {error}.") from None


def last_line(outcome: Outcome) -> str:
    return outcome.error.strip().rpartition("\n")[2]


class DS1000(Suite):
    types = tuple(PRELOADS)

    def __init__(self, data: Path | None, settings: Settings) -> None:
        super().__init__(data, settings)
        if settings.python and settings.sandbox:
            raise InputError("--python names an interpreter on this machine, so it cannot go with --sandbox.")
        self.path = find_problems(data)
        self.problems = read_problems(self.path)
        self._sandboxes: dict[tuple[str, ...], Sandbox] = {}
        self._lock = threading.Lock()
        with self._open(()) as sandbox:
            if not may_run_untrusted(sandbox, settings.allow_unisolated):
                raise not_isolated("An answer to DS-1000")
            found = sandbox.versions()
        self.versions = {name: found.get(name) or found.get(f"{name}-cpu", "absent") for name in PINNED}

    @classmethod
    def default_solver(cls, settings: Settings) -> str:
        if not settings.answers and not settings.model:
            raise InputError("ds1000 needs --model NAME, or saved answers with --answers FILE.")
        return "answers" if settings.answers else "direct"

    def tasks(self, subset: str) -> list[Task]:
        tasks = []
        for name, problem in self.problems.items():
            variant = problem.library.lower()
            tasks.append(Task(name, variant, problem.library, f"{variant}/{name}", problem.prompt))
        known = ["all", *map(str.lower, self.types)]
        if subset.lower() not in known:
            raise InputError(f"unknown subset {subset!r}; the subsets are {', '.join(known)}.")
        return [task for task in tasks if subset.lower() in (task.variant, "all")]

    def score(self, task: Task, output: Path) -> Score:
        problem = self.problems[task.name]
        reference = self._check(problem, problem.reference)
        if reference.status != "ok":
            return Score(None, note=f"the reference solution fails here: {last_line(reference)}")
        if not (output / ANSWER).is_file():
            return Score(0.0, False, "no answer")
        answer = (output / ANSWER).read_bytes().decode(errors="replace")
        outcome = self._check(problem, extract_solution(answer))
        if outcome.status == "ok":
            return Score(1.0)
        return Score(
            0.0, note="timed out" if outcome.status == "timeout" else f"failed: {last_line(outcome)}"
        )

    def _check(self, problem: Problem, solution: str) -> Outcome:
        preload = PRELOADS.get(problem.library, ())
        with self._lock:
            if preload not in self._sandboxes:
                self._sandboxes[preload] = self._open(preload)
            sandbox = self._sandboxes[preload]
        return sandbox.run(Job(CHECK, {"tests": problem.tests, "solution": solution}, SECONDS))

    def _open(self, preload: tuple[str, ...]) -> Sandbox:
        folders = {variable: self.path.parent / name for name, variable in CACHES.items()}
        caches = {variable: str(folder) for variable, folder in folders.items() if folder.is_dir()}
        return open_sandbox(
            cores(),
            url=self.settings.sandbox,
            python=self.settings.python,
            preload=preload,
            readable=caches.values(),
            environment={"CUDA_VISIBLE_DEVICES": "-1", "TF_CPP_MIN_LOG_LEVEL": "3", **caches},
        )

    def digest(self) -> str:
        """The libraries decide scores as much as the problems do."""
        return hashlib.sha256(f"{file_hash(self.path)} {self.versions}".encode()).hexdigest()[:16]

    def secrets(self) -> list[Path]:
        return [self.path]

    def remarks(self, rows: Sequence[Row]) -> list[str]:
        other = [
            f"{name} {found} (pinned: {PINNED[name]})"
            for name, found in self.versions.items()
            if not found.startswith(PINNED[name])
        ]
        return [f"The environment differs from the benchmark's: {', '.join(other)}."] if other else []

    def close(self) -> None:
        for sandbox in self._sandboxes.values():
            sandbox.close()
