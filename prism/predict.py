"""Apply a finished run to new rows."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from prism.export.delivery import combined
from prism.run.context import Source, may_run_untrusted, not_isolated
from prism.run.files import file_hash
from prism.run.folder import FIT, SCRIPT
from prism.run.record import library_versions, read_record
from prism.runtime.solution import repeated
from prism.runtime.tables import labelled_rows, load_rows, load_training, prediction_table, unread_cells
from prism.sandbox import Sandbox, open_sandbox
from prism.trials.jobs import JobFailed, call, checked_predictions
from profilers.errors import InputError
from profilers.parsing import typed_frame

JOB_SECONDS = 24 * 3600.0


def predict_rows(
    folder: Path,
    source: Source,
    *,
    train: Source | None = None,
    reading: dict[str, Any] | None = None,
    sandbox_url: str | None = None,
    allow_unisolated: bool = False,
    say: Callable[[str], None] = lambda message: None,
) -> pd.DataFrame:
    record = read_record(folder)
    if record["status"] == "running":
        raise InputError(f"The run in {folder} has not finished. Repeat its command with --resume.")
    with open_sandbox(1, url=sandbox_url) as sandbox:
        if has_foreign_code(record) and not may_run_untrusted(sandbox, allow_unisolated):
            raise not_isolated("This run's code from an LLM or a user's skill")
        if record["kind"] == "recipe":
            from prism.recipes.run import predict

            return predict(folder, record, source, sandbox, train)
        layout = record["layout"]
        # Options given for the training file, such as its sheet, need not suit this one.
        try:
            rows = load_rows(source, {**layout, "reading": {**layout["reading"], **(reading or {})}})
        except InputError:
            if not layout["reading"]:
                raise
            rows = load_rows(source, {**layout, "reading": reading or {}})
        if rows.empty:
            raise InputError("The table to predict has no rows.")
        if "doubt" in rows.attrs:
            raise InputError(rows.attrs["doubt"])
        return prediction_table(rows, layout, SavedRun(folder, record, sandbox, train, say).results(rows))


def has_foreign_code(record: dict[str, Any]) -> bool:
    used = [
        key
        for t in record["targets"]
        for m in t.get("members", [])
        for key in (*m["blocks"], *t["adjustments"])
    ]
    blocks = [record["blocks"][key] for key in used]
    return any(b["author"] == "llm" or not record["skills"].get(b["name"], {}).get("builtin") for b in blocks)


def training_source(record: dict[str, Any], given: Source | None, reason: str) -> Source:
    """The table to refit on: the one given, or the recorded file if it is unchanged."""
    if given is not None:
        return given
    path = record["train"]["path"]
    if path and Path(path).is_file() and file_hash(Path(path)) == record["train"]["sha256"]:
        return Path(path)
    lost = f"its training file {path} is gone or has changed" if path else "it was trained on a DataFrame"
    raise InputError(
        f"The run must be fitted again because {reason}, but {lost}. Give the training table with --train, "
        "or run `python pipeline.py TRAIN TEST OUT.csv`."
    )


class SavedRun:
    """A saved fit is a pickle, so it is only ever loaded inside the sandbox."""

    def __init__(
        self,
        folder: Path,
        record: dict[str, Any],
        sandbox: Sandbox,
        train: Source | None,
        say: Callable[[str], None],
    ) -> None:
        self.folder = folder
        self.record = record
        self.sandbox = sandbox
        self.train = train
        self.say = say
        script = folder / FIT / SCRIPT
        self.script = (script if script.exists() else folder / SCRIPT).read_text(encoding="utf-8")

    def stale(self) -> str | None:
        """Why the saved fit cannot be used, or None."""
        now = library_versions(self.sandbox.versions())
        for name, was in self.record["versions"].items():
            if now.get(name) != was:
                return f"{name} changed from {was} to {now.get(name, 'nothing')}"
        files = [member["fit"] for target in self.record["targets"] for member in target["members"]]
        return None if all(file and self.path(file).is_file() for file in files) else "it has no saved fit"

    def path(self, file: str) -> Path:
        return self.folder / FIT / Path(file).name

    def results(self, rows: pd.DataFrame) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        X_new = typed_frame(rows, self.record["layout"]["columns"])
        for message in unread_cells(rows, X_new):
            self.say(f"Warning: {message}")
        if (reason := self.stale()) is None:
            try:
                return self.run(X_new, None)
            except JobFailed as failure:
                reason = f"its saved fit failed ({str(failure).strip().splitlines()[-1]})"
        source = training_source(self.record, self.train, reason)
        self.say(f"Fitting again from the script, because {reason}.")
        try:
            return self.run(X_new, load_training(source, self.record["layout"]))
        except JobFailed as failure:
            raise InputError(f"The run's script fails on these rows: {failure}") from None

    def run(
        self, X_new: pd.DataFrame, table: pd.DataFrame | None
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Predict with the saved fit or, given the training table, with a new one."""
        layout, results = self.record["layout"], {}
        features = None if table is None else typed_frame(table, layout["columns"])
        for number, target in enumerate(self.record["targets"]):
            classes, members = len(target["spec"]["classes"]), []
            for share, member in enumerate(target["members"]):
                payload = {"script": self.script, "ensemble": number, "share": share, "X_new": X_new}
                if table is None:
                    payload["fit"] = self.path(member["fit"]).read_bytes()
                else:
                    X, y, weight = labelled_rows(table, features, layout, target["spec"])
                    payload |= {"X": X, "y": y, "weight": weight, "sample": True}
                threads = member["threads"]
                value, _ = call(
                    self.sandbox, "share_job", payload, seconds=JOB_SECONDS, deadline=None, threads=threads
                )
                members.append(checked_predictions(value.get("predictions"), len(X_new), classes))
            trivial = repeated(target["trivial"], len(X_new))
            results[target["name"]] = (
                combined(self.sandbox, self.script, number, members, classes)
                if members
                else (trivial, trivial)
            )
        return results
